package dev.tensorrepl.launcher.process;

import static dev.tensorrepl.common.Bytes.KIB;
import static dev.tensorrepl.common.Bytes.MIB;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import com.google.gson.JsonObject;
import dev.tensorrepl.launcher.support.Child;
import dev.tensorrepl.launcher.support.Repl;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The memory that the JVM keeps for a program: threads, their buffers, queues, class loaders and dead objects. */
@Tag("slow")
class JvmMemoryTest {
    @RegisterExtension
    final Repl repl = new Repl();

    /** This runs after the test, to end the threads that it started. */
    private String cleanup = "";

    @BeforeEach
    void declareHelpers() {
        repl.run("""
                <E extends ExecutorService> E used(E pool) throws Exception { pool.submit(() -> {}).get(); return pool; }
                List<Thread> named(String name) { return Thread.getAllStackTraces().keySet().stream().filter(t -> t.getName().startsWith(name)).toList(); }
                var factory = Thread.ofPlatform().name("job-", 1).factory();""");
    }

    @AfterEach
    void endThreads() {
        repl.run(cleanup + "\nfor (var thread : named(\"job-\")) thread.join();");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            var a = new ArrayList<ExecutorService>(); for (int i = 0; i < 40; i++) a.add(used(Executors.newSingleThreadExecutor(factory))); | a[0..39] | a.forEach(t -> t.shutdown())
            class App { final ThreadPoolExecutor pool = (ThreadPoolExecutor) Executors.newFixedThreadPool(40, factory); } var a = new App(); a.pool.prestartAllCoreThreads(); | a.pool | a.pool.shutdown()
            var a = new ArrayList<Timer>(); for (int i = 0; i < 40; i++) a.add(new Timer("job-" + i)); | a[0..39] | a.forEach(t -> t.cancel())
            """)
    void threadsAreUnderWhatStartedThemAndTheFixEndsThem(String cells, String path, String command) {
        cleanup = command + ";";
        repl.run("%mem_mark\n" + cells);

        JsonObject entry = entry("%why a", "threads");
        assertThat(Reports.texts(entry, "paths")).containsExactly(path);
        assertThat(entry.get("remark").getAsString()).startsWith("40 threads, an estimate");
        assertThat(entry.get("bytes").getAsLong()).isBetween(40 * 8 * KIB, 40 * 512 * KIB);
        assertThat(commands(entry)).containsExactly(command);
        assertThat(repl.run("%whos")).containsPattern("a .* of threads");
        assertThat(repl.run("%mem_diff")).containsPattern("threads +held by \\Q" + path);
    }

    @Test
    void theThreadsOfDroppedPoolsAreStillHeldAndGoByTheirName() {
        cleanup = "weak.forEach(pool -> pool.get().shutdown());";
        repl.run("""
                var a = new ArrayList<ExecutorService>(); for (int i = 0; i < 100; i++) a.add(used(Executors.newFixedThreadPool(1, factory)));
                var weak = a.stream().map(java.lang.ref.WeakReference::new).toList();""");

        assertThat(repl.run("%del a")).containsPattern("(?i)still held:\n.*thread \"job-\\*\" +100 threads");
        assertThat(repl.run("%why --all")).contains("// call shutdown() on each executor");
    }

    @Test
    void aFewThreadsAreNotWorthAWord() {
        cleanup = "pool.shutdown();";
        repl.run(
                "%mem_mark\nvar pool = Executors.newFixedThreadPool(4, factory); for (int i = 0; i < 4; i++) used(pool);");

        assertThat(repl.run("%whos\n%mem_diff")).doesNotContain("threads");
    }

    @Test
    void aLockThatThreadsWaitForDoesNotHoldThem() {
        cleanup = "gate.release(40);";
        repl.run("""
                var gate = new Semaphore(0);
                var waiting = Stream.generate(() -> factory.newThread(() -> gate.acquireUninterruptibly())).limit(40).toList();
                waiting.forEach(Thread::start); while (gate.getQueueLength() < 40) Thread.yield();""");

        assertThat(Reports.texts(entry("%why waiting", "threads"), "paths")).containsExactly("waiting[0..39]");
    }

    @Test
    void cachedBuffersAreUnderTheirPoolWithTheFlagThatBoundsThem(@TempDir Path folder) throws IOException {
        cleanup = "pool.shutdown();";
        repl.run("""
                var pool = Executors.newFixedThreadPool(4, factory);
                for (int i = 0; i < 4; i++) pool.submit(() -> {
                    try (var file = FileChannel.open(Path.of("%s"), StandardOpenOption.WRITE)) { return file.write(ByteBuffer.allocate(2 << 20)); }
                }).get();""".formatted(Files.createFile(folder.resolve("data"))));

        JsonObject entry = entry("%why pool", "direct_buffer");
        assertThat(entry.get("remark").getAsString()).isEqualTo("the cached I/O buffers of 4 threads");
        assertThat(entry.get("resident").getAsLong()).isEqualTo(8 * MIB);
        assertThat(advice(entry)).containsExactly("start the JVM with -Djdk.nio.maxCachedBufferSize=262144");
        assertThat(Reports.texts(entry.getAsJsonObject("other_fix"), "commands"))
                .containsExactly("pool.shutdown()");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            new byte[1 << 16]
            zeros(1 << 14)
            ByteBuffer.allocateDirect(1 << 16)
            """)
    void whatAServerKeepsIsFixedAtTheUsersField(String session) {
        cleanup = "server.stop(0);";
        repl.run("""
                import com.sun.net.httpserver.*;
                class Handler implements HttpHandler { final Map<Integer, Object> sessions = new HashMap<>(); public void handle(HttpExchange e) {} }
                var handler = new Handler(); for (int i = 0; i < 200; i++) handler.sessions.put(i, %s);
                var server = HttpServer.create(new java.net.InetSocketAddress(java.net.InetAddress.getLoopbackAddress(), 0), 0);
                server.createContext("/", handler); server.start();""".formatted(session));
        assertThat(repl.run("%why server")).contains("handler.sessions.clear();  // frees 12.5 MiB");

        repl.run("var map = handler.sessions;\n%del handler");
        assertThat(repl.run("%why server")).contains("map.clear();  // frees 12.5 MiB");

        repl.run("%del map");
        assertThat(repl.run("%why server")).contains("// clear Handler.sessions: frees 12.5 MiB");
        assertThat(repl.run("%why --all")).doesNotContain("let thread");
    }

    @Test
    void whatAPoolHasQueuedIsFixedAtAFieldOrByStoppingThePool() {
        cleanup = "gate.release();";
        repl.run("""
                var gate = new Semaphore(0); var pool = Executors.newFixedThreadPool(1, factory);
                pool.submit(() -> { gate.acquire(); return 0; }); while (!gate.hasQueuedThreads()) Thread.yield();
                class Task implements Runnable { Tensor data = zeros(1 << 20); public void run() {} }
                pool.execute(new Task());
                { var batch = zeros(2 << 20); pool.execute(() -> batch.sum()); }""");
        try {
            assertThat(repl.run("%why pool --all"))
                    .contains(
                            "// set Task.data to null: frees 4.0 MiB",
                            "pool.shutdownNow(); pool = null;  // frees 12.0 MiB")
                    .doesNotContain("let thread");
        } finally {
            repl.run("pool.shutdownNow(); pool = null;");
        }
    }

    @Test
    void aCleanerIsNoHolderUnlessItsActionKeepsItsOwnObject() {
        cleanup = "bad.cleanable.clean();";
        repl.run("""
                var cleaner = java.lang.ref.Cleaner.create();
                record State(byte[] data) implements Runnable { public void run() {} }
                class Good { final State state = new State(new byte[4 << 20]); Good() { cleaner.register(this, state); } }
                class Bad { final byte[] data = new byte[4 << 20]; final java.lang.ref.Cleaner.Cleanable cleanable = cleaner.register(this, () -> data.clone()); }
                var good = new Good(); var bad = new Bad();""");
        repl.run("cleaner = null;");

        assertThat(advice(entry("%why good", "java_heap"))).isEmpty();
        assertThat(advice(entry("%why bad", "java_heap")))
                .containsExactly("keep the Cleaner's action from referring to its own object");
    }

    @Test
    void objectsBehindABlockedFinalizerAwaitCleanup() {
        cleanup = "Connection.lock.release(20);";
        repl.run("""
                class Connection {
                    static final Semaphore lock = new Semaphore(0);
                    final byte[] data = new byte[1 << 20];
                    protected void finalize() { lock.acquireUninterruptibly(); }
                }
                for (int i = 0; i < 20; i++) new Connection();
                System.gc(); while (!Connection.lock.hasQueuedThreads()) Thread.yield();""");

        JsonObject entry = entry("%why", "awaiting_cleanup");
        assertThat(entry.get("bytes").getAsLong()).isCloseTo(19 * MIB, withinPercentage(2));
        assertThat(entry.get("remark").getAsString())
                .matches("\\d+ dropped objects such as .*; the finalizer is stuck in cell 4:4");
        assertThat(advice(entry)).containsExactly("make finalize() return promptly");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            var timer = new ScheduledThreadPoolExecutor(1, factory); | timer.schedule(() -> {}, 1, TimeUnit.DAYS) | cancel(false) | shutdownNow | timer.purge()
            var timer = Executors.newScheduledThreadPool(1, factory); | timer.schedule(() -> {}, 1, TimeUnit.DAYS) | cancel(false) | shutdownNow | if (timer instanceof java.util.concurrent.ScheduledThreadPoolExecutor t) t.purge()
            var timer = new Timer("job-1"); | new TimerTask() { { timer.schedule(this, 1 << 30); } public void run() {} } | cancel() | cancel | timer.purge()
            """)
    void cancelledTasksArePurgedAndTheRestStay(String timer, String task, String cancel, String stop, String command) {
        cleanup = "timer." + stop + "();";
        repl.run(timer + "for (int i = 0; i < 50_000; i++) { var task = " + task + "; if (i >= 100) task." + cancel
                + "; }");

        JsonObject entry = entry("%why timer", "java_heap");
        assertThat(entry.get("remark").getAsString()).isEqualTo("a queue with 49,900 cancelled tasks");
        assertThat(commands(entry)).containsExactly(command);
        JsonObject fix = entry.getAsJsonObject("fix");
        assertThat(fix.get("loses").getAsString()).isEqualTo("nothing");

        repl.run(command + ";");
        assertThat(entry.get("bytes").getAsLong()
                        - entry("%why timer", "java_heap").get("bytes").getAsLong())
                .isCloseTo(fix.get("frees").getAsLong(), withinPercentage(2));
    }

    @Test
    void aClassLoadersMetaspaceIsUnderWhatKeepsOneOfItsObjects() {
        repl.run("""
                class Host { final List<Object> plugins = new ArrayList<>(); } var host = new Host();
                var jar = new java.net.URL[] {java.net.URI.create("%s").toURL()};
                for (int i = 0; i < 5; i++) try (var loader = new java.net.URLClassLoader(jar, null)) {
                    host.plugins.add(loader.loadClass("com.google.gson.Gson").getConstructor().newInstance());
                }
                var loader = new java.lang.ref.WeakReference<>(host.plugins.getFirst().getClass().getClassLoader());""".formatted(
                        JsonObject.class.getProtectionDomain().getCodeSource().getLocation()));

        JsonObject entry = entry("%why host", "metaspace");
        assertThat(Reports.texts(entry, "paths")).containsExactly("host.plugins[0..4]");
        assertThat(entry.get("remark").getAsString()).isEqualTo("the metaspace of 5 class loaders");
        assertThat(entry.get("bytes").getAsLong()).isBetween(MIB, 5 * MIB);
        assertThat(commands(entry)).containsExactly("host.plugins.clear()");

        assertThat(repl.run("%mem_mark\n%del host")).containsPattern("Freed .* of metaspace");
        assertThat(repl.run("%gc\nloader.refersTo(null)")).endsWith("true");
    }

    @Test
    void endingManyThreadsReturnsWhatTheirEntryHad() throws IOException {
        try (Child child = new Child()) {
            child.run("""
                    var pools = new ArrayList<ExecutorService>();
                    for (int i = 0; i < 1500; i++) { pools.add(Executors.newSingleThreadExecutor()); pools.getLast().submit(() -> {}).get(); }""");
            JsonObject report = child.json("%why");
            JsonObject entry = Reports.entries(report).getFirst();
            assertThat(Reports.texts(entry, "paths")).containsExactly("pools[0..1499]");
            JsonObject ledger = report.getAsJsonObject("process").getAsJsonObject("classes");
            assertThat(ledger.get("threads")).isEqualTo(entry.get("resident"));
            assertThat(ledger.get("direct_buffer").getAsLong()).isZero();
            assertThat(ledger.get("remainder").getAsLong()).isBetween(0L, 32 * MIB);

            long before = lowestRss(child);
            child.run(commands(entry).getFirst() + "; while (Thread.activeCount() > 50) Thread.sleep(10);");
            assertThat(before - lowestRss(child)).isCloseTo(entry.get("bytes").getAsLong(), withinPercentage(25));
        }
    }

    /** The JIT compiler takes tens of megabytes while it works, and frees them only every five seconds. */
    private static long lowestRss(Child child) throws IOException {
        long lowest = Long.MAX_VALUE;
        for (int second = 0; second < 7; second++) {
            child.run("Thread.sleep(1000);");
            child.type("%gc");
            lowest = Math.min(lowest, child.rss());
        }
        return lowest;
    }

    private JsonObject entry(String magic, String kind) {
        List<JsonObject> entries = Reports.entries(repl.json(magic));
        return entries.stream()
                .filter(entry -> entry.get("class").getAsString().equals(kind))
                .findFirst()
                .orElseThrow(() -> new AssertionError("no " + kind + " in " + entries));
    }

    private static List<String> commands(JsonObject entry) {
        return Reports.texts(entry.getAsJsonObject("fix"), "commands");
    }

    private static List<String> advice(JsonObject entry) {
        return Reports.texts(entry.getAsJsonObject("fix"), "advice");
    }
}
