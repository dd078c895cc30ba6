package dev.tensorrepl.launcher.cells;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tensorrepl.launcher.support.Repl;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class PythonHintsTest {
    private static final String NAMES =
            "var x = randn(3, 3); var mask = x.gt(0); int n = 2; var names = List.of(1, 2);";

    @RegisterExtension
    final Repl repl = new Repl();

    @Test
    void pythonGetsItsJavaWhichRuns() {
        repl.run(NAMES);
        """
        x[0] => x.get(0)
        x[:, 1] => x.get(":, 1")
        x[n, -1] => x.get(n, -1)
        x[n - 1:, ::2] => x.get("" + (n - 1) + ":, ::2")
        x[..., None] => x.get("..., None")
        x[x > 0] => x.get(x.gt(0))
        x + 1 => x.add(1)
        x > 0 => x.gt(0)
        0 <= x => x.ge(0)
        -x => x.neg()
        x @ x => x.matmul(x)
        x @ x.T + 1 => x.matmul(x.t()).add(1)
        x ** 2 => x.pow(2)
        -x ** 2 => x.pow(2).neg()
        1 - x => x.neg().add(1)
        (x - x.mean()) / (n + 1) => x.sub(x.mean()).div(n + 1)
        1 / (1 + np.exp(-x)) => x.neg().exp().add(1).reciprocal().mul(1)
        ~mask & (x < 1) => mask.bitwiseNot().bitwiseAnd(x.lt(1))
        x.shape => x.shape()
        x.shape[0] => x.size(0)
        x.T => x.t()
        x.float().log_softmax(dim=-1) => x.to(FLOAT32).logSoftmax(-1)
        x.sum(dim=0, keepdim=True) => x.sum(0, true)
        len(x) => x.size(0)
        len(names) => names.size()
        names[0] => names.get(0)
        zeros([3, 4]) => zeros(3, 4)
        np.random.randn(3, 4) => randn(3, 4)
        torch.ones((2, 2), dtype=torch.float64, requires_grad=True) => ones(2, 2).to(FLOAT64).requiresGrad_()
        torch.tensor([[1, 2], [3, 4.5]]) => tensor(new float[][] {{1, 2}, {3, 4.5f}})
        torch.cat([x, x], dim=1) => cat(1, x, x)
        torch.manual_seed(0) => manualSeed(0)
        println(x * 2) => println(x.mul(2))
        y = randn(3) => var y = randn(3)
        var z = x * x; => var z = x.mul(x)
        x = x * 2 => x = x.mul(2)
        x -= 0.1 * x => x.sub_(x.mul(0.1))
        x[0] = 1 => x.set("0", 1)
        x[mask] = 0 => x.set(mask, 0)
        # note => // note
        # it's a note => // it's a note
        x + 1  # more => x.add(1)  // more
        """.lines().map(line -> line.split(" => ")).forEach(pair -> {
            assertThat(repl.fail(pair[0])).startsWith("error: ").endsWith("\nIn Java: " + pair[1]);
            repl.run(pair[1]);
        });
    }

    @Test
    void aSuggestionIsNotRun() {
        repl.run("var x = ones(2);");
        repl.fail("x += 1");
        repl.fail("y = x");
        assertThat(repl.run("x.sum().item()")).contains("2.0");
        assertThat(repl.fail("y")).contains("cannot find symbol");
    }

    @Test
    void importsAndLoopsAreExplained() {
        assertThat(repl.fail("import numpy as np")).contains("need no import");
        assertThat(repl.fail("for i in range(3):")).endsWith("In Java: for (int i = 0; i < 3; i++) { ... }");
    }

    @Test
    void otherMistakesGetNoSuggestion() {
        repl.run(NAMES);
        for (String cell : List.of("unknown + 1", "x.nothing()", "int k = \"a\";", "n = x.add();", "x.add(1, 2, 3)")) {
            assertThat(repl.fail(cell)).doesNotContain("In Java");
        }
    }
}
