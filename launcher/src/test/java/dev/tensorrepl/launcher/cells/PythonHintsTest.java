package dev.tensorrepl.launcher.cells;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tensorrepl.launcher.support.Repl;
import dev.tensorrepl.magics.python.PythonHints;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class PythonHintsTest {
    private static final String NAMES = "var x = randn(3, 3); var mask = x.gt(0); int n = 2; var names = List.of(1, 2);"
            + " var model = new Linear(3, 2); var opt = new SGD(model.parameters(), .1);";

    @RegisterExtension
    final Repl repl = new Repl();

    @Test
    void pythonGetsItsJavaWhichRuns() {
        repl.run(NAMES);
        """
        x[0] => x.get(0)
        x[:, 1] => x.get(":, 1")
        x[n, -1] => x.get(n, -1)
        x[n - 1:, ::2] => x.get("" + (n - 1L) + ":, ::2")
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
        (x - x.mean()) / (n + 1) => x.sub(x.mean()).div(n + 1L)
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
        np.random.randn(3, 4) => randn(FLOAT64, 3, 4)
        torch.ones((2, 2), dtype=torch.float64, requires_grad=True) => ones(2, 2).to(FLOAT64).requiresGrad_()
        torch.tensor([[1, 2], [3, 4.5]]) => tensor(new double[][] {{1, 2}, {3, 4.5}}).to(FLOAT32)
        torch.cat([x, x], dim=1) => cat(1, x, x)
        torch.manual_seed(0) => manualSeed(0)
        println(x * 2) => println(x.mul(2))
        y = randn(3) => var y = randn(3)
        var z = x * x; => var z = x.mul(x)
        x = x * 2 => x = x.mul(2)
        x -= 0.1 * x => x.sub_(x.mul(0.1))
        x[0] = 1 => x.set("0", 1)
        x[mask] = 0 => x.set(mask, 0)
        np.random.seed(1) => manualSeed(1)
        plt.plot(x[0]) => plot(x.get(0))
        plt.hist(x, bins=5) => hist(x, 5)
        plt.imshow(x) => imshow(x)
        print(x[0]) => println(x.get(0))
        model(x) => model.forward(x)
        (model(x) ** 2).sum().backward() => model.forward(x).pow(2).sum().backward()
        opt.zero_grad() => opt.zeroGrad()
        half = n // 2 => var half = Math.floorDiv(n, 2)
        w = x.logSoftmax(0) * Math.sqrt(2); // 2 => var w = x.logSoftmax(0).mul(Math.sqrt(2))
        model = None => model = null
        # note => // note
        # it's a note => // it's a note
        x + 1  # more => x.add(1)  // more
        """.lines().map(line -> line.split(" => ")).forEach(pair -> {
            assertThat(repl.fail(pair[0])).startsWith("error: ").endsWith("\nIn Java: " + pair[1]);
            repl.run(pair[1]);
        });
    }

    @Test
    void aHabitInsideABlockGetsTheWholeBlock() {
        repl.run(NAMES);
        """
        for (int i = 0; i < 3; i++) opt.zero_grad(); => for (int i = 0; i < 3; i++) opt.zeroGrad();
        for (int i = 0; i < 3; i++) { loss = model(x[i]).sum(); if (i / 2 == 0) loss.backward(); } => for (int i = 0; i < 3; i++) { var loss = model.forward(x.get(i)).sum(); if (i / 2 == 0) loss.backward(); }
        for (var row : x.unbind(0)) { Tensor t = row * 2; int k = 1 / 2; t += k; } => for (var row : x.unbind(0)) { Tensor t = row.mul(2); int k = 1 / 2; t.add_(k); }
        noGrad(() -> { x -= 1; }); => noGrad(() -> { x.sub_(1); });
        Tensor twice(Tensor t) { return 2 * t; } => Tensor twice(Tensor t) { return t.mul(2); }
        """.lines().map(line -> line.split(" => ")).forEach(pair -> {
            assertThat(repl.fail(pair[0])).endsWith("\nIn Java: " + pair[1]);
            repl.run(pair[1]);
        });
        assertThat(repl.fail("while (n > 5) {\n    opt.zero_grad();\n    x = -x\n}"))
                .endsWith("In Java: while (n > 5) {\n    opt.zeroGrad();\n    x = x.neg();\n}");
        assertThat(repl.fail("for (int i = 0; i < 3; i++) { n = x[i]; }")).doesNotContain("In Java");
        assertThat(repl.fail("class C { void f(Tensor t) { h = t * 2; } Tensor h; }"))
                .doesNotContain("In Java");
    }

    @Test
    void statementsThatJavaWouldTakeForDeclarationsGetTheirJava() {
        repl.run(NAMES);
        assertThat(Stream.of("del x", "del x, n;", "print x", "print x[0];", "del names[0]"))
                .map(source -> PythonHints.of(source, repl.session().completion()::typeOf)
                        .orElse("none"))
                .containsExactly(
                        "In Java: %del x",
                        "In Java: %del x n", "In Java: println(x)", "In Java: println(x.get(0))", "none");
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
