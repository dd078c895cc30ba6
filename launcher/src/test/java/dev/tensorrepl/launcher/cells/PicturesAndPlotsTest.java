package dev.tensorrepl.launcher.cells;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tensorrepl.launcher.support.Repl;
import dev.tensorrepl.tensor.DeviceMemory;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class PicturesAndPlotsTest {
    @RegisterExtension
    static final Repl repl = Repl.shared();

    @Test
    void aPlotOfALongVectorKeepsItsSpikeAndTakesNoCopy() {
        List<String> lines = repl.run("var t = zeros(3_000_000); t.set(\"1500001\", 8);\nplot(t)")
                .lines()
                .toList();
        assertThat(lines.getFirst()).isEqualTo("FLOAT32[3000000]: min 0.000, mean 2.667e-06, max 8.000");
        assertThat(lines.get(1)).matches("8 │ {39,40}\\S+");
        assertThat(DeviceMemory.maxMemoryAllocated()).isLessThan(2 * 12_000_000);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
                    plot(linspace(0, 1, 3), arange(3))                 | INT64[3]: min 0.000, mean 1.000, max 2.000
                    plot(arange(2), ones(2), List.of(3, 5))            | series 1: min 3.000, mean 4.000, max 5.000
                    plot(Map.of("train", ones(2), "valid", zeros(3)))  | 1 train   2 valid
                    plot(new double[] {1, 3})                          | FLOAT64[2]: min 1.000, mean 2.000, max 3.000
                    plot(List.of(ones(2).sum(), ones(4).sum()))        | FLOAT64[2]: min 2.000, mean 3.000, max 4.000
                    hist(List.of(1.5, 2.5))                            | FLOAT64[2]: min 1.500, mean 2.000, max 2.500
                    hist(new float[] {1, 2}, 2)                        | FLOAT32[2]: min 1.000, mean 1.500, max 2.000
                    figure().title("Loss").logY().plot(List.of(0, 1))  | 1 not positive
                    for (int i : progress(ones(7).size(0))) {}         | 7/7 in
                    """)
    void whatPeopleHaveAtHandIsDrawn(String cell, String shown) {
        assertThat(repl.run(cell)).contains(shown);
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
    void nestedLoopsLeaveOneBarEach() {
        assertThat(repl.run("for (int e : progress(30)) for (int i : progress(4)) {}"))
                .matches("█{24} 30/30 in [^\n]+\n█{24} 4/4 in [^\n]+");
        assertThat(repl.run("for (int e : progress(30)) for (int i : progress(4)) if (i == 2) break;"))
                .matches("█{24} 30/30 in [^\n]+\n█{12}░{12} 2/4 in [^\n]+");
        assertThat(repl.run("""
                        for (int e : progress("epoch", 9)) {
                            for (int i : progress("train", 4)) for (int j : progress("part", 2)) {}
                            for (int i : progress("valid", 2)) {}
                        }""").lines().map(line -> line.split(" ")[0]))
                .containsExactly("epoch", "train", "part", "valid");
    }
}
