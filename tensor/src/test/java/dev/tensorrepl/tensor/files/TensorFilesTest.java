package dev.tensorrepl.tensor.files;

import static dev.tensorrepl.tensor.DType.*;
import static dev.tensorrepl.tensor.TensorFiles.*;
import static dev.tensorrepl.tensor.Tensors.*;
import static dev.tensorrepl.tensor.files.Fixtures.*;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tensorrepl.tensor.DType;
import dev.tensorrepl.tensor.Tensor;
import dev.tensorrepl.tensor.files.io.LoadListener;
import dev.tensorrepl.tensor.files.io.LoadMonitor;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CancellationException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

class TensorFilesTest {
    @TempDir
    Path folder;

    @ParameterizedTest
    @EnumSource(DType.class)
    void everyDtypeComesBackInEveryLayout(DType dtype) {
        Tensor cube = randint(0, dtype == BOOL ? 2 : 100, dtype, 2, 3, 4);
        Map<String, Tensor> tensors = new LinkedHashMap<>();
        tensors.put("z/dense", cube);
        tensors.put("größe \"1\"", cube.transpose(0, 2).get("::2, 1:"));
        tensors.put("scalar.npy", cube.get(1, 1, 1));
        tensors.put("", cube.get(":, :0"));
        for (String file : dtype == BFLOAT16 ? List.of("a.safetensors") : List.of("a.safetensors", "a.NPZ")) {
            saveAll(tensors, path(file));
            Map<String, Tensor> loaded = loadAll(path(file));
            assertThat(loaded.keySet()).containsExactlyElementsOf(tensors.keySet());
            tensors.forEach((name, tensor) -> assertSame(loaded.get(name), tensor));
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"a.npy", "a.npz", "a.safetensors", "a.csv"})
    void aLargeViewIsSavedAndLoadedWithNoSecondCopy(String file) {
        Tensor view = randn(FLOAT64, 200_001, 3).t();
        long before = startMeasuring();
        saveAny(view, file);
        assertThat(peakSince(before)).isLessThan(SMALL);
        assertThat(allocated()).isLessThanOrEqualTo(before);

        before = startMeasuring();
        Tensor loaded = loadAny(folder.resolve(file)).get("");
        assertThat(peakSince(before)).isLessThan(view.nbytes() * 3 / 2);
        assertThat(loaded.equal(view)).isTrue();
    }

    @ParameterizedTest
    @ValueSource(strings = {"a.npy", "a.npz", "a.safetensors", "a.csv"})
    void anInterruptStopsLoadsAndLeavesTheOldFileWhole(String file) {
        Tensor old = ones(FLOAT64, 2, 2);
        Tensor other = zeros(3, 3);
        saveAny(old, file);
        Thread.currentThread().interrupt();
        try {
            assertThatThrownBy(() -> saveAny(other, file)).isInstanceOf(CancellationException.class);
            assertThatThrownBy(() -> loadAny(folder.resolve(file))).isInstanceOf(CancellationException.class);
        } finally {
            assertThat(Thread.interrupted()).isTrue();
        }
        assertSame(loadAny(folder.resolve(file)).get(""), old);
        assertThat(folder.toFile().list()).containsExactly(file);
    }

    @Test
    void savingKeepsLinksAndPermissions() throws IOException {
        Path real = folder.resolve("real.npy");
        Path link = Files.createSymbolicLink(folder.resolve("link.npy"), real.getFileName());
        save(ones(1), link.toString());
        Files.setPosixFilePermissions(real, PosixFilePermissions.fromString("rw-r-----"));
        save(ones(2), link.toString());
        assertThat(link).isSymbolicLink();
        assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(real)))
                .isEqualTo("rw-r-----");
        assertSame(load(real.toString()), ones(2));
    }

    @ParameterizedTest
    @ValueSource(strings = {"a.npz", "a.safetensors"})
    void anEndingThatSaysNothingLeavesTheFormatToTheContent(String file) throws IOException {
        saveAll(Map.of("w", arange(3)), path(file));
        for (String name : List.of("weights", "model.bin", "model.v2", "best.pth.tar")) {
            Files.copy(folder.resolve(file), folder.resolve(name));
            assertSame(loadAll(path(name)).get("w"), arange(3));
        }
        Files.write(folder.resolve("model.pkl"), new byte[] {-128, 4, '}', '.'});
        assertThatThrownBy(() -> loadAll(path("model.pkl"))).hasMessageContaining("pickled");
        Files.writeString(folder.resolve("notes.txt"), "hello");
        assertThatThrownBy(() -> loadAll(path("notes.txt"))).hasMessageContainingAll(".npz", ".safetensors", ".pt,");
    }

    @Test
    void aTildeIsTheHomeFolder() {
        String home = System.setProperty("user.home", folder.toString());
        try {
            save(ones(1), "~/a.npy");
            assertSame(load("~/a.npy"), load(path("a.npy")));
        } finally {
            System.setProperty("user.home", home);
        }
    }

    @Test
    void wrongRequestsSayWhatToDoAndWriteNothing() {
        Tensor one = ones(1);
        assertThatThrownBy(() -> load("a.npz"))
                .hasMessage("load: cannot read a.npz: a .npz file holds tensors by name; use loadAll");
        assertThatThrownBy(() -> loadAll("a.csv")).hasMessageEndingWith("use load");
        assertThatThrownBy(() -> load("best.pth.tar")).hasMessageContainingAll("loadAll", ".pt ");
        assertThatThrownBy(() -> loadAll(path("best.pth.tar"))).hasMessageEndingWith("there is no such file");
        assertThatThrownBy(() -> load("a.npy", INT8)).hasMessageEndingWith("load(path).to(dtype)");
        assertThatThrownBy(() -> load(path("a.npy")))
                .isInstanceOf(UncheckedIOException.class)
                .hasMessageEndingWith("a.npy: there is no such file");
        assertThatThrownBy(() -> save(one, path("a.safetensors"))).hasMessageEndingWith("use saveAll");
        assertThatThrownBy(() -> save(one, path("a"))).hasMessageContaining("the extension picks the format");
        assertThatThrownBy(() -> save(one, path("no/a.npy"))).hasMessageContaining("its folder does not exist");
        assertThatThrownBy(() -> save(ones(BFLOAT16, 1), path("a.npy"))).hasMessageContaining(".safetensors");
        assertThatThrownBy(() -> save(ones(1, 1, 1), path("a.csv"))).hasMessageContaining("at most 2 dimensions");
        assertThatThrownBy(() -> save(ones(0), path("a.csv"))).hasMessageContaining("empty shape");
        assertThatThrownBy(() -> saveAll(Map.of("__metadata__", one), path("a.safetensors")))
                .hasMessageContaining("cannot hold that name");
        one.close();
        assertThatThrownBy(() -> saveAll(Map.of("w", one), path("a.npz")))
                .hasMessageMatching("saveAll: \"w\".*closed.*");
        assertThat(folder).isEmptyDirectory();
    }

    @Test
    void onlyALongLoadIsReported() throws IOException, InterruptedException {
        List<Object> events = new ArrayList<>();
        LoadListener.install((name, _) -> {
            events.add(name);
            return new LoadListener.Progress() {
                @Override
                public void accept(int percent) {
                    events.add(percent);
                }

                @Override
                public void close() {
                    events.add("closed");
                }
            };
        });
        try (LoadMonitor meter = new LoadMonitor(folder.resolve("slow.npy"))) {
            meter.expect(4);
            InputStream in = meter.watch(new ByteArrayInputStream(new byte[4]));
            Thread.sleep(550);
            assertThat(in.readNBytes(1)).hasSize(1);
            assertThat(in.readNBytes(3)).hasSize(3);
            save(ones(1), path("quick.npy"));
            assertSame(load(path("quick.npy")), ones(1));
        } finally {
            LoadListener.install(null);
        }
        assertThat(events.stream().distinct()).containsExactly("slow.npy", 25, 100, "closed");
    }

    private void saveAny(Tensor tensor, String file) {
        if (file.endsWith(".npy") || file.endsWith(".csv")) {
            save(tensor, path(file));
        } else {
            saveAll(Map.of("", tensor), path(file));
        }
    }

    private String path(String file) {
        return folder.resolve(file).toString();
    }
}
