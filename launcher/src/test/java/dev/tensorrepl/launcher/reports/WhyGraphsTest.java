package dev.tensorrepl.launcher.reports;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tensorrepl.launcher.support.Repl;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class WhyGraphsTest {
    @RegisterExtension
    final Repl repl = new Repl();

    @BeforeEach
    void declareAModel() {
        repl.run("var w = ones(16).requiresGrad_();");
        repl.run("Tensor loss() { return w.expand(1 << 14, 16).exp().sum(); }");
    }

    private String why() {
        return repl.run("%why").replaceAll("\\s{2,}", "  ");
    }

    @Test
    void whatAUsersOpSavesIsItsGraphs() {
        repl.run("""
                class Cube extends AutogradFunction {
                    protected Tensor forward(Context c, Tensor... in) { c.save(in[0].square()); return in[0].pow(3); }
                    protected List<Tensor> backward(Context c, Tensor grad) { return List.of(c.saved(0).mul(3).mul(grad)); }
                }
                var w = ones(1 << 18).requiresGrad_();
                var loss = new Cube().apply(w).sum();""");
        assertThat(repl.run("%why")).contains("1.0 MiB  loss -> graph", "1 saved tensor", "loss = loss.detach();");
        assertThat(repl.run("loss.backward();\n%why")).contains("w.grad()").doesNotContain("saved tensor");
    }

    @Test
    void anAccumulatedLossIsNamedWithItsGraph() {
        repl.run("var total = zeros(); for (int i = 0; i < 40; i++) total = total.add(loss());");
        assertThat(why())
                .contains("40.0 MiB  total -> graph  1 autograd graph, 40 saved tensors  made in cell 2")
                .contains("  total = total.detach();  // frees 40.0 MiB, loses the graph")
                .contains("item()", "noGrad");
        repl.run("total.backward();");
        assertThat(repl.run("%why --all"))
                .doesNotContain("-> graph")
                .containsPattern("total +FLOAT32\\[], with an autograd graph");
    }

    @Test
    void graphsInACollectionAreOneEntry() {
        repl.run("record Entry(Tensor loss) {} var log = new ArrayList<Entry>();");
        repl.run("for (int i = 0; i < 9; i++) log.add(new Entry(loss()));");
        assertThat(why())
                .contains("9.0 MiB  log[0..8].loss -> graph  9 autograd graphs, 9 saved tensors")
                .contains("  log.replaceAll(t -> new Entry(t.loss().detach()));  // frees 9.0 MiB");
    }

    @Test
    void aGradientIsNamedByItsTensor() {
        repl.run("var v = ones(1 << 20).requiresGrad_(); v.sum().backward();");
        assertThat(why())
                .contains(
                        "4.0 MiB  v.grad()  FLOAT32[1048576]",
                        "  v.zeroGrad();  // frees 4.0 MiB, loses the gradients");
    }

    @Test
    void fixesLeaveParametersWorkingAndNeverUseAClosedTensor() {
        repl.run("var v = ones(1024, 1024).get(\":2\").requiresGrad_(); var c = loss(); c.close();");
        assertThat(why())
                .contains("v = v.detach().copy().requiresGrad_()", "  %del c")
                .doesNotContain("c.detach");
    }

    @Test
    @Tag("slow")
    void aVeryDeepGraphIsFollowed() {
        repl.run("var x = w; for (int i = 0; i < 100_000; i++) x = x.tanh();");
        assertThat(why()).contains("x -> graph  1 autograd graph, 99,999 saved tensors");
    }

    @Test
    void everyGraphThatKeepsAGradientIsNamed() {
        repl.run("var v = ones(1 << 20).requiresGrad_(); var sums = new ArrayList<Tensor>();");
        repl.run("for (int i = 0; i < 4; i++) sums.add(v.sum());\nv.sum().backward();\n%del v");
        assertThat(why()).contains("4.0 MiB  sums[0..3] -> graph  4 autograd graphs, 1 gradient  ");
    }

    @Test
    void aListOfLossesGetsAFixThatCanBePasted() {
        repl.run("var losses = new ArrayList<Tensor>(); for (int i = 0; i < 5; i++) losses.add(loss());");
        assertThat(why()).contains("  losses.replaceAll(Tensor::detach);  // frees 5.0 MiB");
        assertThat(
                        repl.run(
                                "long before = memoryAllocated(); losses.replaceAll(Tensor::detach);\nbefore - memoryAllocated()"))
                .isEqualTo(String.valueOf(5 << 20));

        repl.run("losses.add(loss()); losses.add(w);");
        assertThat(why()).contains("  losses.replaceAll(t -> t.isLeaf() ? t : t.detach());  // frees 1.0 MiB");
    }

    @Test
    void aGraphThatNoGradMissedOnAnotherThreadIsExplained() {
        repl.run("var w = ones(1024).requiresGrad_(); var own = w.exp();");
        assertThat(repl.run("%why")).doesNotContain("other threads");
        repl.run(
                "var all = noGrad(() -> CompletableFuture.supplyAsync(() -> IntStream.range(0, 64).parallel().mapToObj(i -> w.mul(2)).toList()).join());");
        assertThat(repl.run("%why").replaceAll("\\s+", " ")).contains("noGrad does not reach other threads");
    }
}
