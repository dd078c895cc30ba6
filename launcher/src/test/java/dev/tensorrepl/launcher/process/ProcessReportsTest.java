package dev.tensorrepl.launcher.process;

import static dev.tensorrepl.common.Bytes.MIB;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import com.google.gson.JsonObject;
import dev.tensorrepl.launcher.support.Await;
import dev.tensorrepl.launcher.support.Repl;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import javax.tools.ToolProvider;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What the magics say of memory that is not a tensor's. */
class ProcessReportsTest {
    @RegisterExtension
    final Repl repl = new Repl();

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            var a = new byte[8 << 20]; | a | %del a
            var a = "x".repeat(8 << 20); var b = Optional.of(a); | a, b.get() | %del a b
            var a = Map.of("k", List.of(new byte[8 << 20])); | a["k"][0] | %del a
            class C { static int[] table = new int[2 << 20]; } C.table[0] = 1; | C.table | C.table = null
            record R(List<byte[]> rows) {} var r = new R(new LinkedList<>()); for (int i = 0; i < 1024; i++) r.rows().add(new byte[8152]); | r.rows | r.rows().clear()
            var a = new ArrayList<byte[]>(); for (int i = 0; i < 1024; i++) a.add(new byte[8172]); var b = new ArrayDeque<>(a); | a, b | %del a b
            var a = new ArrayList<String>(2 << 20); a.add("x"); | a | a.trimToSize()
            var a = ThreadLocal.withInitial(() -> new long[1 << 20]); a.get(); | a.get() | %del a
            class N { N next, previous; byte[] data = new byte[8152]; } var n = new N(); for (int i = 1; i < 1024; i++) { n.next = new N(); n.next.previous = n; n = n.next; } | n | %del n
            var a = ByteBuffer.allocateDirect(8 << 20).asFloatBuffer(); | a | %del a
            var a = java.lang.foreign.Arena.ofShared(); var s = a.allocate(8 << 20).asSlice(8); | a, s | a.close()
            """)
    void anEntryHasItsPathsItsBytesAndAFix(String cells, String paths, String command) {
        repl.run(cells);
        JsonObject entry = largest();

        assertThat(String.join(", ", Reports.texts(entry, "paths"))).isEqualTo(paths);
        assertThat(entry.get("bytes").getAsLong()).isCloseTo(8 * MIB, withinPercentage(1));
        assertThat(Reports.texts(entry.getAsJsonObject("fix"), "commands")).containsExactly(command);
        assertThat(entry.getAsJsonObject("fix").get("frees").getAsLong()).isCloseTo(8 * MIB, withinPercentage(1));
        repl.run(command);
        assertThat(held()).isEmpty();
    }

    @Test
    void aSliceThatPinsItsParentIsCopiedWithItsState() {
        repl.run(
                "var head = ByteBuffer.allocateDirect(8 << 20).slice(8, 16).order(ByteOrder.LITTLE_ENDIAN).putInt(7).limit(12);");
        JsonObject entry = largest();
        assertThat(entry.get("remark").getAsString()).isEqualTo("1 direct buffer, kept whole by a slice of 16 B");

        repl.run(Reports.texts(entry.getAsJsonObject("fix"), "commands").getFirst() + ";");
        assertThat(repl.run("List.of(head.getInt(0), head.position(), head.limit(), head.capacity())"))
                .isEqualTo("[7, 4, 12, 16]");
        assertThat(held()).isEmpty();
    }

    @Test
    @Tag("slow")
    void theNodesOfAGraphCountAndDetachFreesThem() {
        repl.run(
                "var w = ones().requiresGrad_(); var total = zeros(); for (int i = 0; i < 100_000; i++) total = total.add(w.neg());");
        JsonObject entry = largest();

        assertThat(entry.get("remark").getAsString()).startsWith("autograd nodes");
        assertThat(Reports.texts(entry.getAsJsonObject("fix"), "commands")).containsExactly("total = total.detach()");
        long before = usedHeap();
        repl.run("total = total.detach();");
        assertThat(before - usedHeap())
                .isCloseTo(entry.getAsJsonObject("fix").get("frees").getAsLong(), withinPercentage(15));
    }

    @Test
    void whosDelAndDiffCoverAllKinds() {
        repl.run(
                "%mem_mark\nvar a = new byte[8 << 20]; var b = List.of(a, ByteBuffer.allocateDirect(4 << 20)); var t = zeros(1);");

        assertThat(repl.run("%whos"))
                .containsPattern("b .* 4.0 MiB  8.0 MiB  8.0 MiB of Java objects and 4.0 MiB of direct buffers");
        JsonObject b = repl.json("%whos").getAsJsonArray("variables").get(0).getAsJsonObject();
        assertThat(b.get("keeps_alive").getAsLong()).isZero();
        assertThat(b.getAsJsonObject("process").get("shares").getAsLong()).isEqualTo(8 * MIB + 16);
        assertThat(repl.run("%mem_diff"))
                .containsPattern("\\+8.0 MiB  Java objects +held by a\n *\\+4.0 MiB  direct buffers +held by b\\[1]");
        assertThat(repl.run("%why b[1]")).startsWith("b[1] reaches 4.0 MiB of direct buffers");
        assertThat(repl.run("%del a")).containsPattern("Nothing was freed; it is still held:\n8.0 MiB  b\\[0]");
        assertThat(repl.run("%del b"))
                .isEqualTo("Deleted b. Freed 8.0 MiB of Java objects and 4.0 MiB of direct buffers.");
    }

    @Test
    void whatOnlyACallFreesIsNeverPromisedToADrop() {
        repl.run(
                "class Job { private final Object arena = java.lang.foreign.Arena.ofShared(); Job() { ((java.lang.foreign.Arena) arena).allocate(2 << 20); } } var job = new Job();");
        assertThat(repl.run("%why job")).contains("// call close() on the Arena: frees 2.0 MiB");
        assertThat(repl.run("%del job"))
                .isEqualTo("Deleted job. Lost until exit, since it was left unclosed: 2.0 MiB of arenas.");

        repl.run("var orphan = java.lang.foreign.Arena.ofShared().allocate(2 << 20);");
        assertThat(largest().get("fix").isJsonNull()).isTrue();
        assertThat(largest().get("remark").getAsString()).contains("lost until exit");
    }

    @Test
    void anArenaThatAThreadMayHaveIsNotCalledLost() {
        repl.run("""
                var segments = new CopyOnWriteArrayList<java.lang.foreign.MemorySegment>(); var done = new Semaphore(0);
                var worker = Thread.ofPlatform().name("filler").start(() -> {
                    try (var arena = java.lang.foreign.Arena.ofShared()) { segments.add(arena.allocate(2 << 20)); done.acquireUninterruptibly(); }
                });
                while (!done.hasQueuedThreads()) Thread.yield();""");
        try {
            assertThat(Reports.entries(repl.json("%why segments")))
                    .map(entry -> entry.get("remark").getAsString())
                    .containsExactly("1 arena, whose Arena was not found, and may be in use by thread \"filler\"");
        } finally {
            repl.run("done.release(); worker.join();");
        }
    }

    @Test
    void aMissingOptionalDependencyHidesNoOtherFieldAndBreaksNoFix(@TempDir Path folder) throws IOException {
        Path source = Files.writeString(folder.resolve("Service.java"), """
                package optional;
                public class Service {
                    public static class Metrics {}
                    public static class Log { public java.util.List<Metrics> lines = new java.util.ArrayList(java.util.List.of(new byte[4 << 20])); }
                    Metrics metrics;
                    public byte[] data = new byte[8 << 20];
                    public Log log = new Log();
                }""");
        assertThat(ToolProvider.getSystemJavaCompiler()
                        .run(null, null, OutputStream.nullOutputStream(), "-d", folder.toString(), source.toString()))
                .isZero();
        Files.delete(folder.resolve("optional/Service$Metrics.class"));
        repl.session().addToClassPath(List.of(folder));
        repl.run("var service = new optional.Service();");

        assertThat(held())
                .map(entry ->
                        Reports.texts(entry, "paths") + " " + Reports.texts(entry.getAsJsonObject("fix"), "commands"))
                .containsExactly(
                        "[service.data] [service.data = null]", "[service.log.lines[0]] [service.log.lines.clear()]");
    }

    @Test
    void keysStayTextAndNoneOfTheUsersCodeRuns() {
        repl.run("""
                class Trap extends HashMap<String, Object> { public int size() { throw new Error(); } public int hashCode() { throw new Error(); } }
                Object m = new Trap(); ((Trap) m).put("\\033[31m<b>", new byte[8 << 20]);
                """);
        assertThat(repl.run("%why")).contains("m[\"\\u001b[31m<b>\"]").doesNotContain("\033");
    }

    @Test
    void aSegmentKeepsItsTensorsMemoryAndIsNamedAsTheHolder() {
        repl.run("var t = arange(1 << 20); var s = t.segment(); t.close();\n%del t");
        assertThat(repl.run("%why")).containsPattern("8.0 MiB  s -> ");
        assertThat(repl.run("s.getAtIndex(java.lang.foreign.ValueLayout.JAVA_LONG, 77)"))
                .isEqualTo("77");
        assertThat(repl.run("%del s")).contains("Freed 8.0 MiB");
    }

    @Test
    void assertNoLeaksNamesTheHolder() {
        repl.run("var log = new ArrayList<Tensor>();");
        assertThat(repl.fail("assertNoLeaks(() -> log.add(zeros(100)));")).contains("held by log[0]");
    }

    private List<JsonObject> held() {
        return Reports.entries(repl.json("%why")).stream()
                .filter(entry -> entry.get("bytes").getAsLong() >= MIB
                        && !entry.toString()
                                .matches(".*(no owner|no path found|thread \\\\\"|\"(java|jdk|sun|com)\\.).*"))
                .toList();
    }

    private JsonObject largest() {
        return held().getFirst();
    }

    private long usedHeap() {
        return repl.json("%why")
                .getAsJsonObject("process")
                .getAsJsonObject("classes")
                .get("java_heap")
                .getAsLong();
    }

    @Test
    @Tag("slow")
    void anInterruptStopsAReportOnALargeHeap() {
        repl.run("var all = new LinkedList<Object>(); for (int i = 0; i < 3_000_000; i++) all.add(new Object());");
        Thread cells = Thread.currentThread();
        CompletableFuture<Void> interrupter = CompletableFuture.runAsync(
                () -> {
                    Await.until(() -> Stream.of(cells.getStackTrace())
                            .anyMatch(frame -> frame.getClassName().endsWith("census.Walk")));
                    repl.session().interrupt();
                },
                task -> Thread.ofPlatform().daemon().start(task));
        assertThat(repl.fail("%why")).contains("Interrupted");
        interrupter.join();
        assertThat(repl.run("%why all")).contains("6,000,001 Java objects");
    }
}
