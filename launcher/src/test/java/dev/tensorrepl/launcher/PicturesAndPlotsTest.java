package dev.tensorrepl.launcher;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tensorrepl.tensor.DeviceMemory;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class PicturesAndPlotsTest {
    @RegisterExtension
    final Repl repl = new Repl();

    @Test
    void aPlotOfALongVectorKeepsItsSpikeAndTakesNoCopy() {
        List<String> lines = repl.run("var t = zeros(3_000_000); t.set(\"1500001\", 8);\nplot(t)")
                .lines()
                .toList();
        assertThat(lines.getFirst()).isEqualTo("FLOAT32[3000000]: min 0.000, mean 2.667e-06, max 8.000");
        assertThat(lines.get(1)).matches("8 │ {39,40}\\S+");
        assertThat(DeviceMemory.maxMemoryAllocated()).isLessThan(2 * 12_000_000);
    }

    @Test
    void aHistogramLeavesOutWhatIsNotFiniteAndSaysSo() {
        assertThat(repl.run("hist(tensor(new double[] {1, 1, 1, 3, Double.NaN}), 2)")
                        .lines()
                        .toList())
                .startsWith("FLOAT64[5]: min 1.000, mean 1.500, max 3.000; 1 not finite", "3 │" + "⣿".repeat(40))
                .contains("0 │" + "⣿".repeat(80));
    }

    @Test
    void aPictureIsDrawnInShades() {
        assertThat(repl.run("imshow(eye(2))")).endsWith("\n%%%%....\n%%%%....\n....%%%%\n....%%%%");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "plot(ones(1))",
                "plot(tensor(new double[] {-1e308, 1e308}))",
                "plot(randn(50, 3))",
                "hist(full(1e30, 9))",
                "hist(eye(3).to(BOOL))",
                "imshow(rand(3, 700, 5))",
                "imshow(zeros(UINT8, 5, 1, 4))"
            })
    void oddTensorsAreDrawn(String cell) {
        assertThat(repl.run(cell)).contains(": min ").doesNotContain("NaN");
    }

    @Test
    void whatCannotBeDrawnIsRefusedByName() {
        assertThat(repl.fail("plot(ones(2, 2, 2))")).startsWith("IllegalArgumentException: plot: needs a vector");
        assertThat(repl.fail("hist(ones(0))"))
                .startsWith("IllegalArgumentException: hist: this FLOAT32[0] tensor has no finite element");
        assertThat(repl.fail("imshow(ones(5))")).startsWith("IllegalArgumentException: imshow: needs a matrix");
    }

    @Test
    void progressPassesEveryItemOnAndLeavesOneLineInAScript() {
        assertThat(repl.run("int sum = 0;\nfor (int i : progress(\"adding\", 5)) sum += i;\nsum"))
                .matches("adding █{24} 5/5 in [\\d.]+ .?s\n10");
    }

    @Test
    void aLoopThatIsLeftEarlyShowsHowFarItCame() {
        assertThat(repl.run("for (int i : progress(8)) if (i == 3) break;")).matches("█{9}░{15} 3/8 in [\\d.]+ .?s");
        assertThat(repl.type("for (int i : progress(5)) ones(3 - i);")).contains(" 4/5 in ");
    }

    @Test
    void displayShowsTextAtATerminalAndItsIdIsNoResult() {
        assertThat(
                        repl.run(
                                "display(\"<b>hi</b>\", \"text/html\")\nvar id = display(List.of(1));\nupdateDisplay(id, 2)\nrender(\"*a*\", \"text/markdown\")"))
                .isEqualTo("<b>hi</b>\n[1]\n2\n*a*");
    }

    @Test
    void anEvenSpreadOfWholeNumbersHasAFlatHistogram() {
        for (int count : new int[] {10, 50, 100}) {
            assertThat(repl.run("hist(arange(" + count + "))")).contains("\n1 │" + "⣿".repeat(80) + "\n");
        }
    }

    @Test
    void aListOfNumbersIsPlottedWithTheDigitsThatTellThemApart() {
        assertThat(repl.run("plot(IntStream.range(0, 1024).mapToObj(i -> 1000 + i / 1e6).toList())"))
                .startsWith("FLOAT64[1024]: min 1000.0000, mean 1000.0005, max 1000.0010")
                .endsWith(" 1023");
    }

    @Test
    void aLargePictureIsAveragedSoThatNoColumnIsLeftOut() {
        assertThat(repl.run("var t = zeros(1024, 1024); t.set(\":, 1:512:2\", 1);\nimshow(t)")
                        .lines())
                .contains("each pixel is the mean of 2 x 2")
                .endsWith("%".repeat(24) + ".".repeat(24));
    }
}
