package dev.tensorrepl.launcher.reports;

import static java.util.Comparator.comparingLong;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tensorrepl.launcher.support.Repl;
import dev.tensorrepl.memory.Allocator;
import dev.tensorrepl.memory.Capture.BlockInfo;
import dev.tensorrepl.memory.Event;
import dev.tensorrepl.memory.Place;
import dev.tensorrepl.tensor.Tensors;
import dev.tensorrepl.tensor.repl.Internals;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/** A tensor is made in the line that was running, and that line's callers are known. */
class PlacesTest {
    @RegisterExtension
    final Repl repl = new Repl();

    @Test
    void withTracingOffHoldersAreStillNamedButNoLinesOrEvents() {
        repl.run("var before = ones(4096);");
        try {
            repl.run("%config trace=off");
            Allocator allocator = Internals.backend(Tensors.cpu()).allocator();
            List<Event> events = allocator.captureWithEvents().events();
            repl.run("var during = ones(2048);");
            assertThat(repl.run("%why during"))
                    .contains("8.0 KiB  during", "%del during")
                    .doesNotContain("ones(2048)");
            assertThat(repl.run("%why before")).contains("var before = ones(4096);");
            assertThat(allocator.captureWithEvents().events()).isEqualTo(events);
        } finally {
            repl.run("%config trace=on");
        }
        assertThat(repl.run("var after = ones(1024);\n%why after")).contains("var after = ones(1024);");
    }

    @Test
    void whatALibraryMakesAfterACallbackBelongsToTheLineThatCalledIt() {
        repl.run("""
                var x = ones(4);
                var f = fuse(t -> t.mul(2).add(1));
                Predicate<Tensor> any = t -> t.numel() > 0;
                var n = new Number() { public double doubleValue() { return x.numel(); }
                    public float floatValue() { return 0; } public int intValue() { return 0; } public long longValue() { return 0; } };
                Supplier<Tensor> failing = () -> x.reshape(3);""");
        for (String call : new String[] {
            "f.apply(x)",
            "noGrad(() -> f.apply(x))",
            "Stream.of(x).filter(any).map(Tensor::neg).toList()",
            "x.clampMin(n)",
            "CompletableFuture.supplyAsync(failing, Runnable::run).exceptionally(_ -> x).thenApply(Tensor::neg)",
            "CompletableFuture.supplyAsync(() -> f.apply(x)).join()"
        }) {
            assertThat(newest("Object y = " + call + ";"))
                    .as(call)
                    .isEqualTo("cell " + repl.session().cellNumber());
        }
        repl.run("var local = ThreadLocal.withInitial(x::neg);");
        assertThat(newest("{ x.numel();\nlocal.get(); }"))
                .isEqualTo("cell " + repl.session().cellNumber() + ":2");
    }

    @Test
    void aHelperShowsItsCallersOnAnyThread() {
        repl.run("""
                Tensor one() { return ones(4); }
                Supplier<Tensor> lambda = () -> one();
                class Maker implements Supplier<Tensor> {
                    public Tensor get() { return ones(4); } }
                Supplier<Tensor> maker = new Maker();
                class Lazy { static Tensor t = one(); }
                Tensor deep(int n) { return n == 0 ? ones(4) : deep(n - 1); }""");
        assertThat(newest("var y = one();")).isEqualTo("cell 1 < cell 7");
        assertThat(newest("y = lambda.get();")).isEqualTo("cell 1 < cell 2 < cell 8");
        assertThat(newest("y = maker.get();")).isEqualTo("cell 3:2 < cell 9");
        assertThat(newest("y = Lazy.t;")).isEqualTo("cell 1 < cell 5");
        assertThat(newest("y = deep(1);")).isEqualTo("cell 6 < cell 11");
        assertThat(newest("y = CompletableFuture.supplyAsync(() -> lambda.get()).join();"))
                .isEqualTo("cell 1 < cell 2 < cell 12");
        assertThat(newest("y = CompletableFuture.supplyAsync(() -> maker.get()).join();"))
                .isEqualTo("cell 3:2 < cell 13");
        assertThat(newest("{ one();\ny = ones(4); }")).isEqualTo("cell 14:2");
    }

    @Test
    void placesAreEqualWhenTheirCallersAreToo() {
        repl.run("Tensor one() { return ones(4); }\nvar a = List.of(one(), one());\nvar b = one();");
        assertThat(blocks().map(BlockInfo::madeAt).distinct()).hasSize(2);
    }

    @Test
    void aLoadedMethodHasTheLineOfItsFile(@TempDir Path folder) throws IOException {
        Path file = Files.writeString(
                folder.resolve("model.jsh"), "int n = 4;\n\nTensor make() {\n    // Zeros.\n    return zeros(n);\n}\n");
        assertThat(newest("%load " + file + "\nvar y = make();")).isEqualTo(file + ":5 < cell 4");
        assertThat(repl.run("%why")).contains("model.jsh:5");
    }

    @Test
    void codeThatOutlivesAResetKeepsItsLine() {
        repl.run("System.getProperties().put(\"maker\", (Supplier<Tensor>) () -> ones(4));\n%reset");
        assertThat(newest("var y = ((Supplier<?>) System.getProperties().remove(\"maker\")).get();"))
                .isEqualTo("cell 1 < cell 3");
    }

    /** Where the last buffer that some cells keep was made, with its callers. */
    private String newest(String cells) {
        repl.run(cells);
        Place place =
                blocks().max(comparingLong(BlockInfo::serial)).orElseThrow().madeAt();
        return Stream.iterate(place, Objects::nonNull, Place::caller)
                .map(Place::label)
                .collect(joining(" < "));
    }

    private static Stream<BlockInfo> blocks() {
        return Internals.backend(Tensors.cpu()).allocator().capture().allocatedBlocks();
    }
}
