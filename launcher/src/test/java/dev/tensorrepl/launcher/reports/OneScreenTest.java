package dev.tensorrepl.launcher.reports;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import dev.tensorrepl.launcher.support.Repl;
import dev.tensorrepl.launcher.support.Screen;
import dev.tensorrepl.tensor.DeviceMemory;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/** The answer fits one screen, has the cause at its top, and covers every kind of memory. */
class OneScreenTest {
    private static final String MODEL = """
            class Block extends Layer { Linear up = new Linear(256, 1024), down = new Linear(1024, 256); public Tensor forward(Tensor x) { return x.add(down.forward(up.forward(x).gelu())); } }
            var net = new Sequential(new Block(), new Block(), new Block(), new Block());
            var opt = new AdamW(net.parameters(), .001);
            net.forward(randn(8, 256)).sum().backward(); opt.step();
            """;

    @RegisterExtension
    final Repl repl = new Repl();

    @Test
    void aModelAndItsOptimizerAreOneFindingEach() {
        repl.run(MODEL + "var loss = net.forward(randn(2048, 256)).square().mean();\n%gc");
        assertThat(Screen.fitting(repl.run("%why")))
                .containsSubsequence(
                        "74.0 MiB  loss -> graph  activations of net[0..3]",
                        "var loss = net.forward(",
                        "loss = loss.detach();  // frees 74.0 MiB, loses the graph",
                        "16.0 MiB  net  8.0 MiB of parameters, 8.0 MiB of gradients",
                        "net.zeroGrad();  // frees 8.0 MiB, loses the gradients",
                        "16.0 MiB  opt  AdamW's state")
                .doesNotContain("%del", "opt.parameters", "weight");
        assertThat(repl.run("%why --all")).contains("net.layers[0..3].down.weight", "By role:");
        assertThat(repl.run("%why net"))
                .containsSubsequence("net.zeroGrad();", "%del net opt loss  // when you are done");

        long before = DeviceMemory.memoryAllocated();
        repl.run("net.zeroGrad();");
        assertThat(before - DeviceMemory.memoryAllocated()).isEqualTo(4 * 4 * (2 * 256 * 1024 + 1024 + 256));
        assertThat(repl.json("%why").getAsJsonArray("entries").asList())
                .map(JsonElement::getAsJsonObject)
                .filteredOn(entry -> entry.get("paths").toString().contains("weight"))
                .isNotEmpty()
                .allSatisfy(entry -> {
                    assertThat(entry.getAsJsonArray("paths").get(0).getAsString())
                            .startsWith("net.");
                    assertThat(entry.getAsJsonObject("fix").get("breaks_model").getAsBoolean())
                            .isTrue();
                });
    }

    @Test
    void modelsThatAreNotInUseGetAFix() {
        repl.run(MODEL + """
                class Run { List<Layer> old = new ArrayList<>(); }
                var run = new Run(); for (int i = 0; i < 3; i++) run.old.add(new Block());
                net = new Sequential(new Block());""");
        assertThat(Screen.fitting(repl.run("%why")))
                .containsSubsequence(
                        "opt  8.0 MiB of parameters, 8.0 MiB of gradients, 16.0 MiB of AdamW's state",
                        "%del opt  // frees 32.1 MiB",
                        "run.old[0..2]  parameters",
                        "run.old.clear();  // frees 6.0 MiB, loses the data; then run %gc")
                .doesNotContain("%del net");
    }

    @Test
    void whatAModelOnlyKeepsIsAFindingOfItsOwn() {
        repl.run("""
                class Net extends Layer {
                    Linear head = new Linear(512, 512); Tensor mask = ones(512, 512); transient List<Tensor> seen = new ArrayList<>();
                    public Tensor forward(Tensor x) { seen.add(x.copy()); return head.forward(x).mul(mask); }
                }
                var net = new Net(); for (int i = 0; i < 8; i++) net.forward(ones(512, 512));""");
        assertThat(Screen.fitting(repl.run("%why")))
                .containsSubsequence(
                        "8.0 MiB  net.seen[0..7]",
                        "net.seen.clear();",
                        "net  1.0 MiB of parameters, 1.0 MiB of buffers")
                .doesNotContain("= null");
    }

    @Test
    void noFixForSomethingElseTakesAModelWithIt() {
        repl.run("""
                class Keeper extends Layer { Linear l = new Linear(64, 64); List<Tensor> seen = new ArrayList<>(); public Tensor forward(Tensor x) { seen.add(x); return l.forward(x); } }
                var net = new Sequential(new Keeper(), new Keeper()); noGrad(() -> net.forward(randn(4096, 64)));
                var w = ones(1024, 1024).requiresGrad_(); w.sum().backward();""");
        assertThat(Screen.fitting(repl.run("%why")))
                .contains("net.layers[0..1].seen[0]", "w.zeroGrad();")
                .doesNotContain("%del");
    }

    @Test
    void aModelInAFieldIsNamedByThatField() {
        repl.run("""
                class Trainer { Map<String, Tensor> best; Layer net = new Sequential(new Linear(512, 512)); }
                var trainer = new Trainer(); trainer.best = trainer.net.stateDict(); trainer.net.forward(ones(1, 512)).sum().backward();""");
        assertThat(Screen.fitting(repl.run("%why")))
                .contains(
                        "trainer.net  1.0 MiB of parameters, 1.0 MiB of gradients",
                        "  trainer.net.zeroGrad();  // frees");
    }

    @Test
    void anOptimizerWhoseModelWasConvertedGetsAFix() {
        repl.run(MODEL + "net.to(BFLOAT16);");
        assertThat(Screen.fitting(repl.run("%why"))).contains("%del opt  // frees");
    }

    @Test
    void manyHoldersWithLongNamesStillFit() {
        for (int i = 0; i < 30; i++) {
            repl.run("var aVariableWithAVeryLongName%d = Map.of(\"%s\", List.of(ones(%d, 1024).get(0)));"
                    .formatted(i, "key".repeat(20), 1024 - i));
        }
        assertThat(Screen.fitting(repl.run("%why")).lines().limit(6))
                .anyMatch(line -> line.contains("aVariableWithAVeryLongName0["));
        Screen.fitting(repl.run("%why --peak"));
        assertThat(repl.run("%why --all")).contains("aVariableWithAVeryLongName29[");
    }

    @Test
    void whatIsUnderAHundredthSharesOneLine() {
        repl.run("var big = ones(1024, 1024); var a = ones(1024); var b = ones(512); var c = ones(256);\n%gc");
        assertThat(Screen.fitting(repl.run("%why a"))).contains("%del a");
        repl.run("big = ones(8192, 1024);\n%gc");
        assertThat(Screen.fitting(repl.run("%why")))
                .endsWith("128.0 KiB  4 others  trapped, a, b, c; --all lists them");
    }

    @Test
    void runningOutInADeepCallFitsAndThePeakRemembersIt() {
        repl.run(MODEL
                + IntStream.range(0, 30)
                        .mapToObj(i -> "Tensor f%d(Tensor x) { return %s(x).add(1); }\n"
                                .formatted(i, i == 0 ? "net.forward" : "f" + (i - 1)))
                        .collect(Collectors.joining()));
        repl.run("%config limit=80MiB");
        assertThat(Screen.fitting(repl.fail("f29(randn(4096, 256));")))
                .containsPattern(
                        "(?s)To need less:.*The largest holders:\\n[^\\n]*running code  activations of net\\[");
        assertThat(Screen.fitting(repl.run("%why --peak")))
                .matches("(?s)cpu ran out of memory in cell \\d+, which asked for .*");
        assertThat(repl.json("%why --peak").getAsJsonObject("oom").get("wanted").getAsLong())
                .isPositive();

        repl.run("%config limit=200MiB\nempty(UINT8, 100 << 20);");
        assertThat(repl.run("%why --peak")).doesNotContain("ran out");
        repl.run("%reset");
        assertThat(repl.run("%why --peak")).isEqualTo("cpu: nothing has been allocated since the peak was last reset");
    }

    @Test
    void aDifferenceHasAFindingForEachHolder() {
        repl.run("""
                var a = new ArrayList<Tensor>(); var b = new ArrayList<Tensor>(); void add(List<Tensor> list) { list.add(ones(512, 512)); }
                %mem_mark
                for (int i = 0; i < 10; i++) { add(a); add(b); add(b); }""");
        assertThat(Screen.fitting(repl.run("%mem_diff")))
                .containsSubsequence(
                        "+20.0 MiB  20 buffers  held by b[0..19]\n", "+10.0 MiB  10 buffers  held by a[0..9]\n");
        assertThat(repl.json("%mem_diff").getAsJsonArray("appeared")).hasSize(2);
    }

    @Test
    void measuringWatchingAndSnapshotsSeeAllMemory(@TempDir Path folder) throws IOException {
        assertThat(Screen.fitting(repl.run("%%memit\nvar kept = new byte[200 << 20];")))
                .contains("process: peak about", "+200.0 MiB  Java objects  held by kept")
                .doesNotContain("+0 B");
        JsonObject passing = repl.json("%memit { var gone = new byte[200 << 20]; Arrays.fill(gone, (byte) 1); }")
                .getAsJsonObject("process");
        assertThat(passing.get("peak_above_start").getAsLong()).isGreaterThan(100 << 20);
        assertThat(passing.get("net").getAsLong()).isLessThan(100 << 20);

        assertThat(repl.run("%mem_watch on\nvar buffer = ByteBuffer.allocateDirect(200 << 20);\n%mem_watch off"))
                .contains("+200.0 MiB of direct buffers (buffer)");
        repl.run("%mem_snapshot " + folder.resolve("page.html"));
        assertThat(Files.readString(folder.resolve("page.html")))
                .contains("<b>kept</b>", "<b>buffer</b>", "resident (RSS)");
    }
}
