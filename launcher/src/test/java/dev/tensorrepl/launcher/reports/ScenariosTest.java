package dev.tensorrepl.launcher.reports;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tensorrepl.launcher.support.Command;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The stories that the product exists for, through the real command, with the system's own figure for RSS. */
class ScenariosTest {
    private static final String RSS = """
            long rss() throws IOException {
                heapUsed();
                return Long.parseLong(Files.readAllLines(Path.of("/proc/self/status")).stream()
                        .filter(line -> line.startsWith("VmRSS")).findFirst().get().replaceAll("\\\\D", "")) << 10;
            }
            """;

    private static String run(String script) throws Exception {
        Command run = Command.run("-e", script);
        assertThat(run.err()).isEmpty();
        assertThat(run.status()).isZero();
        return run.out();
    }

    @Test
    @Tag("slow")
    void reassignedAndDeletedBuffersAreReusedAndThenLeaveRss() throws Exception {
        String out = run(RSS + """
                var a = randu(50, 1000, 1000);
                %mem_info
                a = randu(50, 1000, 1000);
                %mem_info
                a.set(":", 0);
                %mem_info
                %del a
                %mem_info
                var b = randu(50, 1000, 1000);
                %mem_info
                %del b
                // What the JVM has left free varies from run to run, so it goes before the measurement.
                import java.lang.foreign.*;
                var trim = Linker.nativeLinker().downcallHandle(Linker.nativeLinker().defaultLookup().findOrThrow("malloc_trim"), FunctionDescriptor.ofVoid(ValueLayout.JAVA_LONG));
                long trimmedRss() throws Throwable { System.gc(); trim.invokeExact(0L); return rss(); }
                long before = trimmedRss();
                %gc
                %mem_info
                (before - rss()) >> 20
                """);
        List<String> tables = Stream.of(out.split("POINTER"))
                .skip(1)
                .map(table -> Pattern.compile("190.7 MB \\| +(\\w+) \\| +(\\w+) \\| (\\w?)")
                        .matcher(table)
                        .results()
                        .map(row -> row.group(1) + row.group(2) + row.group(3))
                        .collect(joining(" ")))
                .toList();
        assertThat(tables).containsExactly("YesNoa", "YesNoa NoNo", "YesNoa NoNo", "NoNo NoNo", "YesNob NoNo", "");
        assertThat(Long.parseLong(out.lines().toList().getLast())).isBetween(340L, 420L);
    }

    @Test
    void memoryUsedIsExactAcrossThreadsAndEachPeakResetsAlone() throws Exception {
        assertThat(run("""
                var kept = new ConcurrentLinkedQueue<Tensor>();
                IntStream.range(0, 9000).parallel().forEach(i -> { var t = zeros(UINT8, 7); if (i % 3 == 0) kept.add(t); });
                memoryUsed()
                kept.clear();
                for (int mib : new int[] {96, 32, 64}) {
                    resetMaxMemoryAllocated();
                    zeros(UINT8, mib << 20).add_(1);
                    println(maxMemoryAllocated() >> 20);
                }
                emptyCache();
                memoryCached() + " " + (maxMemoryCached() >= 96 << 20)
                resetMaxMemoryCached();
                maxMemoryCached() + " " + (maxMemoryAllocated() >> 20)
                """)).isEqualTo("21000\n96\n32\n64\n\"0 true\"\n\"0 64\"\n");
    }

    @Test
    @Tag("slow")
    void storingCopiesCostsNoMoreThanTheFramesAndGcGivesItBack() throws Exception {
        List<String> out = run(RSS + """
                record Step(Tensor frame, Tensor action) {}
                var steps = new ArrayList<Step>();
                double frames = 3000.0 * 8 * 224 * 224;
                long before = rss();
                for (int i = 0; i < 3000; i++) {
                    var frame = ones(UINT8, 1, 8, 224, 224);
                    steps.add(new Step(frame.detach().copy(), zeros(1, 1).copy()));
                }
                (rss() - before) / frames
                steps = null;
                %gc
                (rss() - before) / frames
                """).lines().toList();
        assertThat(Double.parseDouble(out.getFirst())).isBetween(0.95, 1.09);
        assertThat(Double.parseDouble(out.getLast())).isLessThan(0.07);
    }
}
