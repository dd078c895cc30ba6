package dev.tensorrepl.launcher.reports;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tensorrepl.launcher.support.Repl;
import dev.tensorrepl.session.source.CellSplitter;
import dev.tensorrepl.tensor.DeviceMemory;
import java.util.List;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Pastes the lines of a fix as a terminal selects them. */
class PastedFixesTest {
    @RegisterExtension
    final Repl repl = new Repl();

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            Tensor s1, s2; { var b = ones(512, 512); s1 = b.get(0); s2 = b.get(1); } | s1 = s1.copy(); s2 = s2.copy(); | keeps the data
            var v = new ArrayList<Tensor>(); v.add(ones(512, 512).get(0));          | v.replaceAll(Tensor::copy);     | keeps the data
            var v = new HashMap<>(Map.of("a", ones(512, 512).get(0)));              | v.replaceAll((_, t) -> t.copy()); | keeps the data
            var v = new Tensor[] {ones(512, 512).get(0)};                           | Arrays.asList(v).replaceAll(Tensor::copy); | keeps the data
            var v = List.of(ones(512, 512).get(0));                                 | v = v.stream().map(Tensor::copy).toList(); | keeps the data
            record R(int n, Tensor t) {} var v = new R(1, ones(512, 512).get(0));   | v = new R(v.n(), v.t().copy()); | keeps the data
            var a = ones(512, 512); var b = List.of(a);                             | %del a b                        | loses the data
            class M { Tensor t = ones(512, 512); } var m = new M(); var a = m.t;    | m.t = null; a = null;           | loses the data
            """)
    void aFixRunsAsPrintedAndFreesWhatItSays(String cells, String code, String effect) {
        repl.run(cells);
        assertThat(pasteFirstFix()).contains("  " + code + "  // frees ").endsWith(effect);
    }

    @Test
    void viewsThatSeeTwoThirdsOfTheirBuffersCanBeCopiedOrDropped() {
        repl.run("""
                var ks = new ArrayList<Tensor>(); var vs = new ArrayList<Tensor>();
                for (int i = 0; i < 100; i++) { var s = empty(512, 384).chunk(3, -1); ks.add(s.get(1)); vs.add(s.get(2)); }""");
        assertThat(repl.run("%why")).contains("%del ks vs  // or: frees 75.0 MiB, loses the data");
        assertThat(pasteFirstFix())
                .containsSubsequence(
                        "ks.replaceAll(Tensor::copy); vs.replaceAll(Tensor::copy);",
                        "// frees 25.0 MiB, keeps the data");
    }

    @Test
    void aModelGoesAsAWholeWithItsOptimizer() {
        repl.run("""
                class Model { Tensor head = ones(512, 512).requiresGrad_(); List<Tensor> blocks = List.of(head); }
                var model = new Model(); var opt = new SGD(model.blocks, 0.1); var losses = List.of(model.head.exp().mul(model.head).sum());""");
        assertThat(repl.run("%why model")).contains("  %del model opt losses  // when you are done with it: frees ");
    }

    @Test
    void aFixThatIsBrokenIntoLinesRunsWhetherItIsPastedOrTyped() {
        repl.run("var header = ByteBuffer.allocateDirect(8 << 20).slice(0, 64).put(3, (byte) 7).position(2);");
        List<String> lines = repl.run("%why header")
                .lines()
                .dropWhile(line -> !line.contains("header = "))
                .takeWhile(line -> !line.contains("%del"))
                .toList();
        assertThat(lines).hasSize(3).allMatch(line -> line.length() <= 100);
        CellSplitter typed = repl.session().splitter(null, 1);
        assertThat(typed.add(lines.getFirst())).isEmpty();
        assertThat(typed.isComplete()).isFalse();
        repl.run(String.join("\n", lines));
        assertThat(repl.run("header.get(3) + header.position() + header.capacity()"))
                .isEqualTo("73");
        assertThat(repl.run("%why header")).doesNotContain("8.0 MiB");
    }

    @Test
    void aFixThatANotebookKeptWithItsLabelStillRuns() {
        repl.run("var a = ones(512, 512);");
        assertThat(repl.run("         fix                  %del a  // frees 1.0 MiB, loses the data"))
                .startsWith("Deleted a.");
    }

    private String pasteFirstFix() {
        long frees = repl.json("%why")
                .getAsJsonArray("entries")
                .get(0)
                .getAsJsonObject()
                .getAsJsonObject("fix")
                .get("frees")
                .getAsLong();
        long before = DeviceMemory.memoryAllocated();
        String line = Pattern.compile("(?m)^.*(;\\n *|  )// frees .*")
                .matcher(repl.run("%why"))
                .results()
                .findFirst()
                .orElseThrow()
                .group();
        repl.run(line);
        assertThat(before - DeviceMemory.memoryAllocated()).as(line).isEqualTo(frees);
        return line;
    }
}
