package dev.tensorrepl.launcher.reports;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tensorrepl.display.Display;
import dev.tensorrepl.launcher.support.Repl;
import dev.tensorrepl.session.Magic;
import dev.tensorrepl.session.MagicCall;
import dev.tensorrepl.session.Session;
import dev.tensorrepl.tensor.DeviceMemory;
import dev.tensorrepl.tensor.Tensor;
import dev.tensorrepl.tensor.Tensors;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import javax.tools.ToolProvider;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class WhyTest {
    private static final String TOTALS = "cpu: 4.0 MiB reserved = 4.0 MiB allocated + 0 B reusable\n\n";

    @RegisterExtension
    final Repl repl = new Repl();

    @BeforeEach
    void declareAMaker() {
        repl.run("Tensor big() { return empty(1024, 1024); }");
    }

    /** The whole report on the one buffer from {@code big()} but for its caller and last use, with runs of spaces made alike. */
    private void assertReport(String path, String remark, String fix) {
        String line = fix.startsWith("//") ? fix + ":" : fix + "  //";
        assertThat(repl.run("%why")
                        .replaceFirst(" +called in .*\n", "")
                        .replaceFirst(" +last used in .*\n", "")
                        .replaceAll("(?<=// .{0,99})\n +//", "")
                        .replaceAll("\\s{2,}", "  "))
                .isEqualTo((TOTALS + "4.0 MiB  " + path + "  " + remark
                                + "  made in cell 1  Tensor big() { return empty(1024, 1024); }  " + line
                                + " frees 4.0 MiB, loses the data" + (fix.endsWith("clear();") ? "; then run %gc" : ""))
                        .replaceAll("\\s{2,}", "  "));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
                    big() | x
                    new Object[][] {{}, {1, big()}} | x[1][1]
                    new ArrayList<>(List.of(0, 1, big())) | x[2]
                    List.of(0, big()) | x[1]
                    Arrays.asList(big()) | x[0]
                    Collections.unmodifiableList(Collections.synchronizedList(new Vector<>(List.of(0, big())))) | x[1]
                    new CopyOnWriteArrayList<>(List.of(0, big())) | x[1]
                    new LinkedList<>(List.of(0, big(), 2, 3, 4, 5)) | x[1]
                    new LinkedList<>(List.of(0, 1, 2, 3, big(), 5)) | x[4]
                    List.of(0, 1, big()).subList(0, 1) | x -> whole list[2]
                    new ArrayDeque<>(List.of(1, big())) {{ addFirst(0); }} | x[2]
                    new LinkedBlockingQueue<>(List.of(big())) | x[*]
                    new ConcurrentLinkedQueue<>(List.of(big())) | x[*]
                    new HashSet<>(List.of(big())) | x[*]
                    Set.of(1, 2, big()) | x[*]
                    new HashMap<>(Map.of("key", big())) | x["key"]
                    new TreeMap<>(Map.of(1, 1, 2, 2, 3, big())) | x[3]
                    new ConcurrentHashMap<>(Map.of('c', big())) | x['c']
                    new ConcurrentSkipListMap<>(Map.of(5L, big())) | x[5]
                    new EnumMap<>(Map.of(INT32, big())) | x[INT32]
                    Map.of("only", big()) | x["only"]
                    Map.of("a", 1, "b", big()) | x["b"]
                    new HashMap<>(Map.of(big(), 1)) | x.keySet()[*]
                    Map.entry(1, big()) | x.getValue()
                    Optional.of(big()) | x.get()
                    new AtomicReference<>(big()) | x.get()
                    new AtomicReferenceArray<>(new Tensor[] {null, big()}) | x[1]
                    CompletableFuture.completedFuture(big()) | x.get()
                    new FutureTask<>(() -> big()) {{ run(); }} | x.get()
                    new SoftReference<>(big()) | x.get()
                    Stream.of(big()).<Supplier<Tensor>>map(t -> () -> t).toList().get(0) | x -> captured
                    Stream.of(big()).<Object>map(t -> new Object() { Tensor f() { return t; } }).toList().get(0) | x -> captured t
                    """)
    void aPathSeesThroughTheJdk(String value, String path) {
        repl.run("Object x = " + value + ";");
        assertReport(path, "FLOAT32[1024, 1024]", "%del x");
    }

    @Test
    void aViewThatPinsItsBufferIsNamedWithBothSizes() {
        repl.run("var parent = big();\nvar head = parent.get(\"0, :4\");\n%del parent");
        assertThat(repl.run("%why")).isEqualTo(TOTALS + """
                4.0 MiB  head              a 16 B view keeps this whole buffer
                         made in cell 1    Tensor big() { return empty(1024, 1024); }
                         called in cell 2  var parent = big();
                         head = head.copy();  // frees 4.0 MiB, keeps the data""");
    }

    @Test
    void likePathsMergeAndEveryHolderIsNamed() {
        repl.run("""
                record Step(Tensor state) {}
                var steps = new ArrayList<Step>();
                for (int i = 0; i < 4; i++) {
                    steps.add(new Step(empty(1 << 19)));
                }
                var last = steps.getLast().state();
                %gc""");
        assertThat(repl.run("%why")).isEqualTo("""
                cpu: 8.0 MiB reserved = 8.0 MiB allocated + 0 B reusable

                6.0 MiB  steps[0..2].state  3 x FLOAT32[524288]
                         made in cell 4:2   steps.add(new Step(empty(1 << 19)));
                         %del steps  // frees 6.0 MiB, loses the data
                2.0 MiB  steps[3].state     FLOAT32[524288]
                         also held by       last
                         made in cell 4:2   steps.add(new Step(empty(1 << 19)));
                         %del steps last  // frees 8.0 MiB, loses the data""");
    }

    @Test
    void aFieldIsFixedWithoutLosingItsOwner() {
        repl.run(
                "class Model { final List<Tensor> log = new ArrayList<>(); Tensor cache; } var m = new Model(); m.log.add(big());");
        assertReport("m.log[0]", "FLOAT32[1024, 1024]", "m.log.clear();");
        repl.run("m.cache = m.log.removeLast();");
        assertReport("m.cache", "FLOAT32[1024, 1024]", "m.cache = null;");
    }

    @Test
    void aStaticFieldOfTheUsersClassIsNamed() {
        repl.run("class Model { static Tensor shared; } Model.shared = big();");
        assertReport("Model.shared", "FLOAT32[1024, 1024]", "Model.shared = null;");
    }

    @Test
    void aStaticFieldOfALibraryIsNamed(@TempDir Path folder) throws IOException {
        Path source = Files.writeString(
                folder.resolve("Lib.java"),
                "package lib; public class Lib { private static Object kept; public static void keep(Object o) { kept = o; } }");
        assertThat(ToolProvider.getSystemJavaCompiler()
                        .run(null, null, null, "-d", folder.toString(), source.toString()))
                .isZero();
        repl.session().addToClassPath(List.of(folder));
        repl.run("lib.Lib.keep(big());");
        assertReport("lib.Lib.kept", "FLOAT32[1024, 1024]", "// make lib.Lib.kept let go");
        repl.run(
                "lib.Lib.keep(null);\n%gc\nlib.Lib.keep(dev.tensorrepl.tensor.repl.Internals.backend(cpu()).allocator().allocate(4 << 20));");
        assertThat(repl.run("%why")).contains("4.0 MiB  lib.Lib.kept    a library's workspace");
        repl.run("lib.Lib.keep(null);");
    }

    @Test
    void aStaticFieldOfTheJdkIsFoundWhenNothingElseIs() {
        repl.run(
                "record Keeper(Tensor t) implements Thread.UncaughtExceptionHandler { public void uncaughtException(Thread t, Throwable e) {} }");
        repl.run("Thread.setDefaultUncaughtExceptionHandler(new Keeper(big()));");
        String root = "java.lang.Thread.defaultUncaughtExceptionHandler";
        try {
            assertReport(root + ".t", "FLOAT32[1024, 1024]", "// make " + root + " let go");
        } finally {
            Thread.setDefaultUncaughtExceptionHandler(null);
        }
    }

    @Test
    void aThreadLocalIsNamedAndDeletingItFreesItsValue() {
        repl.run("var local = new ThreadLocal<Tensor>(); local.set(big());");
        assertReport("local.get()", "FLOAT32[1024, 1024]", "%del local");
        assertThat(repl.run("%del local")).contains("Freed 4.0 MiB");
    }

    @ParameterizedTest
    @ValueSource(strings = {"ofPlatform", "ofVirtual"})
    void aRunningThreadIsNamed(String kind) {
        repl.run("""
                var made = new Semaphore(0); var done = new Semaphore(0);
                var worker = Thread.%s().name("loader\\033").start(() -> {
                    var batch = List.of(big());
                    made.release();
                    done.acquireUninterruptibly();
                    batch.get(0).fill_(1);
                });
                made.acquire(); while (worker.getState() != Thread.State.WAITING) Thread.yield();
                """.formatted(kind));
        assertReport(
                "thread \"loader\\u001b\"",
                "1 buffer, a local variable; the thread is in cell 4:4",
                "// let thread \"loader\\u001b\" end");
        repl.run("done.release(); worker.join();");
    }

    @Test
    void aThreadThatSharesABufferWithAVariableIsPartOfTheFix() {
        repl.run("""
                var done = new Semaphore(0); var a = big();
                var worker = Thread.ofPlatform().name("w").start(() -> { var t = a; done.acquireUninterruptibly(); t.fill_(1); });
                while (!done.hasQueuedThreads()) Thread.yield();""");
        assertThat(repl.run("%why"))
                .contains("also held by      thread \"w\"", "%del a  // and let thread \"w\" end: frees 4.0 MiB");
        repl.run("done.release(); worker.join();");
    }

    @Test
    void aResultIsNamed() {
        repl.run("big()");
        assertReport("$2", "FLOAT32[1024, 1024], a result, until the next Java cell ends", "%del $2");
        repl.run("%config history=all\nint next;");
        assertReport("$2", "FLOAT32[1024, 1024], a result, kept by history=all", "%del $2");
    }

    @Test
    void aUserLockIsNamedWithItsCellAndItsFixWorks() {
        String pointer =
                repl.run("var t = big();\nt.lock();\nprintln(\"0x\" + Long.toHexString(t.pointer()));\nt = null;");
        assertThat(repl.run("%why")).isEqualTo(TOTALS + """
                4.0 MiB  user lock         1 buffer that no tensor holds
                         made in cell 1    Tensor big() { return empty(1024, 1024); }
                         called in cell 2  var t = big();
                         locked in cell 3  t.lock();
                         unlock(POINTERL);  // frees 4.0 MiB, loses the data""".replace("POINTER", pointer));
        assertThat(repl.run("%why " + pointer))
                .startsWith(pointer + " is in an allocated block of 4.0 MiB\n\n4.0 MiB  user lock");
        repl.run("unlock(" + pointer + "L)");
        assertThat(DeviceMemory.memoryAllocated()).isZero();
    }

    @Test
    void whereNoPathIsFoundItSaysSo() {
        // The thread that makes the report is the one place that it does not look at.
        Tensor hidden = Tensors.empty(1024, 1024);
        assertThat(repl.run("%why"))
                .isEqualTo(TOTALS + "4.0 MiB  no path found             1 buffer\n         made in an unknown place");
        hidden.close();
    }

    @Test
    void freeAndRoundedBytesHaveEntriesOfTheirOwn() {
        repl.run("var small = empty(1); big();");
        assertThat(repl.run("%why --all")).isEqualTo("""
                cpu: 4.1 MiB reserved = 64 B allocated + 4.1 MiB reusable

                  4.0 MiB  reusable        no tensor holds it; %gc returns it to the system
                127.9 KiB  trapped         reusable, but in partly used segments, which %gc cannot return
                     60 B  rounding        blocks are a little larger than what was asked for
                      4 B  small           FLOAT32[1]
                           made in cell 2  var small = empty(1);
                           %del small  // frees 64 B, loses the data""");
    }

    @Test
    void oneValueOrPathCanBeLookedAt() {
        repl.run("var list = List.of(big(), empty(1 << 19)); int n;");
        for (String subject : List.of("list.get(1)", "list[1]")) {
            assertThat(repl.run("%why " + subject))
                    .startsWith(subject + " reaches 2.0 MiB in 1 buffer\n\n2.0 MiB  list[1]")
                    .doesNotContain("list[0");
        }
        assertThat(repl.run("%why n")).isEqualTo("n holds no tensor memory");
        assertThat(repl.run("%why big()")).isEqualTo("big() made its tensors just now, and nothing holds them");
        assertThat(repl.fail("%why lst")).startsWith("error: cannot find symbol");
    }

    @Test
    void noCodeOfTheUsersRunsAndNoEscapeGetsThrough() {
        repl.run("""
                int calls = 0;
                class Key { public int hashCode() { return ++calls; } public String toString() { calls++; return ""; } }
                class Bag extends AbstractList<Object> { Object item; public int size() { calls++; return 1; } public Object get(int i) { calls++; return item; } }
                var bag = new Bag(); bag.item = Map.of("\\033[2J\\n", big());
                Object x = new HashMap<>(Map.of(new Key(), Collections.unmodifiableList(bag)));
                bag = null; calls = 0;""");
        assertReport("x[<Key>] -> Bag.item[\"\\u001b[2J\\n\"]", "FLOAT32[1024, 1024]", "%del x");
        assertThat(repl.run("%whos\n%mem_info\n%gc\ncalls")).endsWith("\n0").doesNotContain("\033");
    }

    @Test
    @Tag("slow")
    void aMillionNodeCycleGivesAShortReport() {
        repl.run("""
                class Link { Link next; Tensor value; }
                var ring = new Link();
                { var last = ring; for (int i = 1; i < 1_000_000; i++) last = last.next = new Link(); last.next = ring; last.value = big(); }""");
        assertThat(repl.run("%why"))
                .contains(
                        "4.0 MiB  ring(.next 999999 times).value  FLOAT32[1024, 1024]",
                        "ring.next = null;  // frees 4.0 MiB",
                        "Link, in 1,000,006 Java objects")
                .hasSizeLessThan(1500);
    }

    @Test
    void aCollectionThatAnotherThreadChangesGivesAReport() {
        repl.run("""
                var stop = new AtomicBoolean(); var map = new HashMap<Integer, Object>(); var kept = big();
                var worker = Thread.ofPlatform().start(() -> {
                    for (int i = 0; !stop.get(); i++) { map.put(i, new LinkedList<>(List.of(kept))); if (i % 500 == 0) map.clear(); }
                });""");
        for (int i = 0; i < 5; i++) {
            assertThat(repl.run("%mem_info")).contains("kept");
        }
        assertThat(repl.run("%why")).contains("kept");
        repl.run("stop.set(true); worker.join();");
    }

    @Test
    void anInterruptStopsAReport() {
        repl.run("var t = big(); var many = Stream.generate(() -> List.of(t)).limit(100_000).toList();");
        // The interrupt arrives when the report has begun, and only the search looks for one after that.
        repl.session().add(new Magic() {
            @Override
            public Usage usage() {
                return new Usage("%stopped_why", "", "", "");
            }

            @Override
            public Display run(MagicCall call, Session session) {
                session.interrupt();
                return session.magics().get("%why").run(call, session);
            }
        });
        assertThat(repl.fail("%stopped_why")).isEqualTo("Interrupted");
        assertThat(repl.run("%why")).contains("many[0..99999][0]");
    }

    @Test
    void outOfMemoryWithEverythingLiveNamesHoldersAndNoFragmentation() {
        repl.run("%config limit=10MiB\nvar a = big();");
        assertThat(repl.fail("{ var b = empty(1 << 19); b.add(big().get(\":512\").reshape(-1)); }"))
                .isEqualTo("""
                OutOfDeviceMemoryException: cpu is out of memory: cannot allocate 2.0 MiB
                10.0 MiB is allocated and the limit is 10.0 MiB. The limit refused this, not the device.
                %config limit=12MiB  // fits this one request; the work after it may need more
                The largest holders:
                6.0 MiB  running code            2 buffers
                         4.0 MiB made in cell 1  Tensor big() { return empty(1024, 1024); }
                         called in cell 4        { var b = empty(1 << 19); b.add(big().get(":512").reshape(-1)); }
                         2.0 MiB made in cell 4  { var b = empty(1 << 19); b.add(big().get(":512").reshape(-1)); }
                4.0 MiB  a                       FLOAT32[1024, 1024]
                         made in cell 1          Tensor big() { return empty(1024, 1024); }
                         called in cell 3        var a = big();
                         %del a  // frees 4.0 MiB, loses the data
                    at cell 4    { var b = empty(1 << 19); b.add(big().get(":512").reshape(-1)); }""");
    }

    @Test
    void outOfMemoryTellsFragmentationFromAFullDevice() {
        repl.run(
                "%config allocator=pytorch limit=20MiB\nvar a = big(); var b = big(); var c = big(); var d = big(); a = null; c = null;");
        assertThat(repl.fail("empty(UINT8, 9 << 20)"))
                .contains("12.0 MiB is free but fragmented", "in pieces between live tensors", "The default allocator");
    }
}
