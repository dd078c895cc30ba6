package dev.tensorrepl.launcher.reports;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import dev.tensorrepl.launcher.support.Child;
import dev.tensorrepl.launcher.support.Repl;
import dev.tensorrepl.launcher.support.Screen;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** {@code %%fit}, and the remedies of a peak and of an out-of-memory error. */
class FitTest {
    private static final String CLASSES = """
            class Block extends Layer {
                LayerNorm norm1, norm2; MultiheadAttention attention; Sequential mlp;
                Block(int width) {
                    norm1 = new LayerNorm(width); norm2 = new LayerNorm(width);
                    attention = new MultiheadAttention(width, width / 64).batchFirst().causal();
                    mlp = new Sequential(new Linear(width, 4 * width), new GELU(), new Linear(4 * width, width));
                }
                public Tensor forward(Tensor x) { x = x.add(attention.forward(norm1.forward(x))); return x.add(mlp.forward(norm2.forward(x))); }
            }
            class Gpt extends Layer {
                Embedding tokens; List<Block> blocks; Linear head;
                Gpt(int depth, int width) { tokens = new Embedding(256, width); blocks = Stream.generate(() -> new Block(width)).limit(depth).toList(); head = new Linear(width, 256); }
                public Tensor forward(Tensor x) { var h = tokens.forward(x); for (var block : blocks) h = block.forward(h); return head.forward(h); }
            }
            Layer dense() { return new Sequential(new Linear(128, 512), new GELU(), new Linear(512, 128)); }
            Layer stage(int in) { return new Sequential(new Conv2d(in, 16, 3, 1, 1), new BatchNorm2d(16), new ReLU(), new Conv2d(16, 16, 3, 1, 1), new ReLU()); }
            """;

    /** A model, an input and a batch that needs 40 to 80 MiB. */
    private static final Map<String, List<String>> MODELS = Map.of(
            "MLP",
                    List.of(
                            "new Sequential(dense(), dense(), dense(), dense(), dense(), dense())",
                            "randn(batch, 128)",
                            "2048"),
            "CNN",
                    List.of(
                            "new Sequential(stage(3), stage(16), stage(16), stage(16), stage(16))",
                            "randn(batch, 3, 32, 32)",
                            "48"),
            "LSTM",
                    List.of(
                            "new Sequential(new LSTM(64, 64).batchFirst(), new LSTM(64, 64).batchFirst(), new LSTM(64, 64).batchFirst())",
                            "randn(batch, 32, 64)",
                            "320"),
            "GPT", List.of("new Gpt(6, 64)", "randint(0, 256, batch, 64)", "32"));

    private static final String STEP =
            "{ adam.zeroGrad(); model.forward(input()).square().mean().backward(); adam.step(); }";

    @RegisterExtension
    final Repl repl = new Repl();

    private static String setup(String name) {
        return setup(MODELS.get(name));
    }

    private static String setup(List<String> model) {
        return CLASSES + "var model = " + model.get(0) + "; var adam = new AdamW(model.parameters(), .001);\n"
                + "int batch = " + model.get(2) + "; Tensor input() { return " + model.get(1) + "; }\n";
    }

    @ParameterizedTest
    @Tag("slow")
    @ValueSource(strings = {"MLP", "CNN", "LSTM", "GPT"})
    void theFirstRemedyOfAnErrorMakesTheStepFit(String name) {
        repl.run(setup(name) + "%config limit=36MiB");
        String error = repl.fail(STEP);
        assertThat(Screen.fitting(error)).doesNotContain("noGrad");
        assertThat(repl.run("%why --peak")).startsWith("cpu ran out of memory").doesNotContain("frees about");
        assertThat(repl.run(firstRemedy(error))).contains("The cell will run several times on cpu");
        repl.run(STEP + "\n" + STEP);
        assertThat(Integer.parseInt(repl.run("batch")))
                .isBetween(2, Integer.parseInt(MODELS.get(name).get(2)) - 1);
    }

    @ParameterizedTest
    @Tag("slow")
    @ValueSource(strings = {"MLP", "CNN", "LSTM", "GPT"})
    void eachRemedyOfAPeakSavesWhatItSaid(String name) {
        repl.run(setup(name) + STEP);
        for (int round = 0; round < 2; round++) {
            JsonObject before = peakOf(STEP);
            JsonObject remedy = before.getAsJsonArray("remedies").get(0).getAsJsonObject();
            assertThat(remedy.get("code").getAsString()).contains(round == 0 ? "checkpointing(true)" : "batch = ");
            repl.run(remedy.get("code").getAsString());
            assertThat(before.get("peak").getAsLong() - peakOf(STEP).get("peak").getAsLong())
                    .as(remedy.toString())
                    .isCloseTo(remedy.get("frees").getAsLong(), withinPercentage(10));
        }
    }

    @Test
    void inputsThatEarlierCellsMadeFromTheBatchAreMadeAgain() {
        repl.run(CLASSES + """
                var net = dense(); var sgd = new SGD(net.parameters(), .01); int n = 4096;
                Tensor raw = randn(n, 128), y = randn(n, 128), labels = ones(n); var x = raw.tanh();
                void step() { sgd.zeroGrad(); mseLoss(net.forward(x), y).backward(); sgd.step(); }
                void other(int n) { net.forward(randn(n, 128)).sum().backward(); }""");
        assertThat(peakOf("step();").get("remedies").toString())
                .contains("n = 2048; raw = randn(n, 128); y = randn(n, 128); labels = ones(n); x = raw.tanh();");
        repl.run("%gc\n%config limit=20MiB");
        assertThat(repl.fail("other(4096);")).contains("use a smaller batch").doesNotContain("%fit n");
        repl.run(firstRemedy(repl.fail("step();")) + "\nstep();");
        assertThat(repl.run("n < 4096 && x.size(0) == n && y.size(0) == n && labels.size(0) == n"))
                .isEqualTo("true");
        assertThat(repl.run("%why --peak")).doesNotContain("ran out of memory");
    }

    @Test
    void aModelThatOnlyInfersIsOfferedNoGraph() {
        repl.run(CLASSES + "var model = new Gpt(6, 64); var x = randint(0, 256, 16, 64);");
        JsonObject before = peakOf("model.forward(x).sum().item();");
        JsonObject remedy = before.getAsJsonArray("remedies").get(0).getAsJsonObject();
        repl.run(remedy.get("code").getAsString());
        assertThat(before.get("peak").getAsLong()
                        - peakOf("model.forward(x).sum().item();").get("peak").getAsLong())
                .isCloseTo(remedy.get("frees").getAsLong(), withinPercentage(10));
    }

    @ParameterizedTest
    @Tag("slow")
    @CsvSource({"cpu, default, 48MiB, 6, 64", "meta, default, 8GiB, 24, 1024", "meta, pytorch, 8GiB, 24, 1024"})
    void whatIsReportedFitsInANewProcessAndFivePercentMoreDoesNot(
            String device, String allocator, String limit, int depth, int width) throws IOException {
        String[] flags = {"--device", device, "--allocator", allocator, "--memory-limit", limit};
        String setup = setup(List.of("new Gpt(" + depth + ", " + width + ")", "randint(0, 256, batch, 64)", "3"));
        JsonObject report;
        try (Child child = new Child(flags)) {
            child.type(setup);
            report = json(child.type("%%fit batch --json\n" + STEP));
        }
        assertThat(report.getAsJsonArray("options")).hasSize(2);
        for (JsonElement element : report.getAsJsonArray("options")) {
            JsonObject option = element.getAsJsonObject();
            long largest = option.get("largest").getAsLong();
            assertThat(option.get("peak").getAsLong())
                    .isBetween(
                            report.get("floor").getAsLong(), report.get("limit").getAsLong());
            for (long batch : List.of(largest, (long) Math.ceil(1.05 * (double) largest))) {
                try (Child child = new Child(flags)) {
                    child.type(setup
                            + (option.get("code").isJsonNull()
                                    ? ""
                                    : option.get("code").getAsString()));
                    assertThat(child.type("batch = " + batch + ";\n" + STEP + STEP + STEP)
                                    .contains("OutOfDeviceMemory"))
                            .as(batch + " of " + option)
                            .isEqualTo(batch > largest);
                }
            }
        }
    }

    @Test
    @Tag("slow")
    void whenTheModelAloneIsTooLargeThatIsSaidFirstWithWhatWouldFit() throws IOException {
        String setup = setup(List.of("new Gpt(24, 1024)", "randint(0, 256, batch, 64)", "4"));
        for (String remedy : List.of("var adam = new SGD", "model.zeroGrad(); ")) {
            try (Child child = new Child("--device", "meta", "--memory-limit", "3GiB")) {
                child.type(setup);
                String error = child.type(STEP);
                assertThat(error.lines().skip(1).findFirst().orElseThrow()).startsWith("No batch fits");
                assertThat(error).doesNotContain("in pieces", "checkpointing", "%fit");
                JsonObject report = json(child.type("%%fit batch --json\n" + STEP));
                assertThat(report.get("floor").getAsLong())
                        .isGreaterThan(report.get("limit").getAsLong());
                assertThat(report.getAsJsonArray("options"))
                        .allMatch(option ->
                                option.getAsJsonObject().get("largest").getAsLong() == 0);
                child.run(error.substring(error.indexOf(remedy)).split("//")[0]);
                child.run(STEP + STEP);
            }
        }
    }

    @Test
    void onlyWhatAnOptimizerTrainsCountsTowardTheFloor() {
        repl.run("""
                var body = new Linear(1024, 1024); var head = new Linear(1024, 4); var adam = new Adam(head.parameters(), .01); int batch = 4096;
                void step() { adam.zeroGrad(); head.forward(noGrad(() -> body.forward(randn(batch, 1024)))).mean().backward(); adam.step(); }
                %config limit=11MiB""");
        assertThat(firstRemedy(repl.fail("step();"))).startsWith("%fit batch");
        repl.run("var all = List.of(body); var sgd = new SGD(body.parameters(), .01).momentum(.9);");
        assertThat(repl.fail("{ all.getFirst().forward(randn(batch, 1024)).mean().backward(); sgd.step(); }"))
                .contains("No batch fits: the model needs 12.0 MiB");
    }

    @Test
    @Tag("slow")
    void theVariableAndTheModelArePutBackWhateverHappens() {
        repl.run(setup("MLP").replace("2048", "7") + "boolean waits; long calls;\n%config limit=32MiB");
        String state = "batch + \" \" + model.layersAt(\"[*]\").size() + \" \" + peak()";
        repl.run(
                "long peak() { adam.zeroGrad(); long base = memoryAllocated(); var y = model.forward(input()); return memoryAllocated() - base; }"
                        + STEP);
        String before = repl.run(state);

        String answer = Screen.fitting(repl.run("%%fit batch\n" + STEP));
        assertThat(answer)
                .startsWith("note: The cell will run several times on cpu")
                .contains("as the model is", "checkpointing(true)");
        assertThat(repl.run(state)).isEqualTo(before);

        assertThat(repl.fail("%%fit batch\n" + STEP + " if (batch > 100) throw new Error(\"other\");"))
                .contains("other", "That was with batch = ");
        assertThat(repl.run(state)).isEqualTo(before);

        // Only checkpoints let the batch get this far.
        assertThat(repl.interrupt(
                        "%%fit batch\n" + STEP + " if (batch > 1500) { println(\"running\"); Thread.sleep(60_000); }"))
                .containsIgnoringCase("interrupted");
        assertThat(repl.run(state)).isEqualTo(before);
    }

    @Test
    void whatCannotBeSearchedIsRefusedByName() {
        repl.run("int batch = 4; double rate = 1; var x = ones(8);");
        assertThat(repl.fail("%%fit bach\nones(batch);")).contains("there is no variable bach", "batch");
        assertThat(repl.fail("%%fit rate\nones(batch);")).contains("rate must be an int or a long");
        assertThat(repl.fail("%%fit batch\nx.neg();")).contains("is the same with any batch");
        assertThat(repl.fail("%%fit batch --device meta\nones(batch);")).contains("meta has room for anything");
        assertThat(repl.fail("%fit batch")).contains("no cell has run out of memory");
        assertThat(repl.run("batch")).isEqualTo("4");
    }

    @ParameterizedTest
    @ValueSource(strings = {"CNN", "LSTM", "GPT"})
    void checkpointingChangesNoGradientAndNoStatistic(String name) {
        repl.run(setup(name) + """
                batch = 2; var x = input(); var start = new LinkedHashMap<String, Tensor>(); model.stateDict().forEach((key, t) -> start.put(key, t.copy()));
                List<Tensor> results(boolean on) {
                    model.loadStateDict(start); model.zeroGrad();
                    model.layersAt((Layer) model instanceof Sequential ? "[*]" : "blocks[*]").forEach(layer -> layer.checkpointing(on));
                    model.checkpointing(on).forward(x).square().mean().backward();
                    return Stream.concat(model.parameters().stream().map(Tensor::grad), model.stateDict().values().stream().map(Tensor::copy)).toList();
                }
                var plain = results(false); var saved = results(true);
                """);
        assertThat(
                        repl.run(
                                "IntStream.range(0, plain.size()).allMatch(i -> plain.get(i).allClose(saved.get(i), 1e-4, 1e-6))"))
                .isEqualTo("true");
    }

    private JsonObject peakOf(String cell) {
        repl.run("resetPeakMemoryStats();\n" + cell);
        return repl.json("%why --peak");
    }

    private static String firstRemedy(String error) {
        return error.lines()
                .dropWhile(line -> !line.contains("To need less:"))
                .skip(1)
                .findFirst()
                .orElseThrow()
                .strip();
    }

    private static JsonObject json(String output) {
        return JsonParser.parseString(output.substring(output.indexOf('{'))).getAsJsonObject();
    }
}
