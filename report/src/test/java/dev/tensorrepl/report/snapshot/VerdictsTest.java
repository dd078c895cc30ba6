package dev.tensorrepl.report.snapshot;

import static dev.tensorrepl.report.snapshot.Program.MIB;
import static dev.tensorrepl.report.snapshot.Program.explain;
import static dev.tensorrepl.report.snapshot.Program.frame;
import static dev.tensorrepl.report.snapshot.Program.pickle;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import dev.tensorrepl.display.TextRenderer;
import dev.tensorrepl.report.snapshot.Program.Block;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Programs that are easily given the wrong verdict. */
class VerdictsTest {
    @TempDir
    Path folder;

    private final Program program = new Program();

    @ParameterizedTest
    @CsvSource({
        "optimizer.py, true, true",
        "optimizer.py, false, true",
        "mine.py, true, true",
        "mine.py, false, true",
        "mine.py, true, false",
        "optimizer.py, false, false"
    })
    void theLoopOfOneOptimizerStepIsNoLeak(String file, boolean replaces, boolean backward) throws IOException {
        List<Block> averages = new ArrayList<>();
        for (int i = 0; replaces && i < 111; i++) {
            averages.add(program.alloc((i % 3 + 1) * 4L * MIB, 1));
        }
        program.forget();
        for (int i = 0; backward && i < 111; i++) {
            program.free(program.alloc(MIB, List.of()));
        }
        for (int i = 0; i < 111; i++) {
            for (int line = 70; line < 76; line++) {
                program.free(program.alloc(MIB, List.of(frame("/project/" + file, line, "step"))));
            }
            program.alloc((i % 3 + 1) * 4L * MIB, List.of(frame("/project/" + file, 76, "step")));
            if (replaces) {
                program.free(averages.get(i));
            }
        }

        assertThat(json().getAsJsonArray("growth")).isEmpty();
        assertThat(kind()).isEqualTo("healthy");
    }

    @Test
    void layersOfUnevenSizeInAFirstPassAreNoLeak() throws IOException {
        program.capacity = 1150 * MIB;
        program.alloc(4096, 1);
        for (int i = 0; program.alloc(100 * MIB, inForward(1)) != null; i++) {
            for (int op = 0; op < 1 + i * i % 7 * 3; op++) {
                program.free(program.alloc(4096, inForward(3)));
            }
        }

        assertThat(kind()).isEqualTo("too_much_alive");
    }

    @Test
    void aPassThatBeginsByCopyingItsParametersIsOnePass() throws IOException {
        for (int parameter = 0; parameter < 12; parameter++) {
            program.alloc(MIB, inForward(1));
        }
        program.alloc(MIB, inForward(2));
        for (int block = 0; block < 5; block++) {
            for (int layer = 0; layer < 4; layer++) {
                program.free(program.alloc(MIB, inForward(3)));
                program.alloc(50 * MIB, inForward(4));
            }
            program.alloc(MIB, inForward(5));
        }

        assertThat(kind()).isEqualTo("healthy");
    }

    @Test
    void aLeakThatAddsLessThanATenThousandthAStepIsFound() throws IOException {
        program.alloc(2000 * MIB, 1);
        for (int step = 0; step < 50; step++) {
            program.free(program.alloc(MIB, 2));
            program.alloc(100_000, 3);
        }

        assertThat(text()).contains("Verdict: A leak. What train.py:3 makes is kept, 97.7 KiB more per step");
    }

    @Test
    void stepsThatLeaveNothingBehindAreHealthy() throws IOException {
        program.alloc(900 * MIB, 1);
        for (int step = 0; step < 5; step++) {
            program.free(program.alloc(100 * MIB, 2));
            program.free(program.alloc(MIB, 3));
        }

        assertThat(kind()).isEqualTo("healthy");
        assertThat(text()).contains("Verdict: Healthy. Nothing failed, and nothing grows.");
    }

    @ParameterizedTest
    @CsvSource({"8519680, false, 8.1 MiB", "8519680, true, 8.1 MiB", "33554432, true, 32.0 MiB"})
    void theWorkspaceOfCublasIsNamed(long size, boolean nativeFrames, String amount) throws IOException {
        program.alloc(40_000, 1);
        List<Object> frames = new ArrayList<>(Program.at(2));
        frames.set(0, frame("??", 0, nativeFrames ? "at::cuda::getCurrentCUDABlasHandle()" : "other"));
        program.alloc(size, frames);

        assertThat(kind()).isEqualTo("healthy");
        assertThat(text()).contains("cuBLAS's workspace takes " + amount);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void memoryThatLiesFreeInPrivatePoolsIsNamed(boolean fails) throws IOException {
        program.capacity = 1000 * MIB;
        program.settings = Map.of("PYTORCH_CUDA_ALLOC_CONF", "expandable_segments:True");
        program.alloc(100 * MIB, 1);
        for (int graph = 1; graph <= 2; graph++) {
            program.stream = graph;
            program.privatePools.add(program.stream);
            program.free(program.alloc(400 * MIB, 2));
            program.alloc(100 * MIB, 3);
        }
        program.stream = 0;
        if (fails) {
            assertThat(program.alloc(200 * MIB, 4)).isNull();
        }

        assertThat(kind()).isEqualTo("private_pools");
        assertThat(text())
                .contains("600.0 MiB is free in pools (0, 1)", "(0, 2)")
                .doesNotContain("expandable_segments");
        assertThat(json().get("private_pools").toString())
                .contains("{\"id\":\"(0, 2)\",\"reserved\":419430400,\"free\":314572800}");
    }

    @Test
    void emptyingTheCacheIsNotSaidToReturnAPrivatePool() throws IOException {
        program.free(program.alloc(30 * MIB, 1));
        program.stream = 1;
        program.privatePools.add(1L);
        program.free(program.alloc(400 * MIB, 2));

        assertThat(TextRenderer.text(explain(folder, pickle(program.snapshot())).why(false)))
                .containsPattern("30.0 MiB +reusable")
                .containsPattern("400.0 MiB +trapped +free, but in private pools");
    }

    @ParameterizedTest
    @ValueSource(strings = {"expandable_segments:True", "expandable_segments:True,of_the_future:1"})
    void aSettingThatIsOnIsNotAdvisedThoughTheAllocatorIgnoredIt(String settings) throws IOException {
        program.capacity = 2100 * MIB;
        program.settings = Map.of("PYTORCH_CUDA_ALLOC_CONF", settings, "expandable_segments", true);
        Stream.generate(() -> program.alloc(500 * MIB, 1)).limit(4).toList().forEach(program::free);
        for (int i = 0; i < 4; i++) {
            program.alloc(260 * MIB, 2);
        }
        assertThat(program.alloc(800 * MIB, 3)).isNull();

        assertThat(kind()).isEqualTo("fragmentation");
        assertThat(text()).doesNotContainPattern("(Try|with|=) ?expandable_segments");
    }

    @Test
    void aCacheFromEarlierWorkIsNeitherHealthyNorFragmentation() throws IOException {
        program.alloc(100 * MIB, 1);
        program.free(program.alloc(900 * MIB, 2));
        program.forget();

        assertThat(kind()).isEqualTo("unused_cache");
        assertThat(text()).contains("emptying the cache returns 900.0 MiB");
    }

    @Test
    void aMemoryFractionIsReplayedAndNoRoomIsClaimedUnderIt() throws IOException {
        program.settings =
                Map.of("PYTORCH_CUDA_ALLOC_CONF", "per_process_memory_fraction:0.5,garbage_collection_threshold:0.8");
        program.capacity = 1000 * MIB;
        program.alloc(800 * MIB, 1);
        program.alloc(300 * MIB, 2);
        program.events.getLast().put("device_free", 1200 * MIB);

        assertThat(text())
                .contains("Replay reproduced the one", "per_process_memory_fraction refused it")
                .doesNotContain("too large");
    }

    private static List<Object> inForward(int line) {
        return List.of(frame("/project/model.py", line, "forward"), frame("/project/train.py", 21, "main"));
    }

    private String kind() throws IOException {
        return json().getAsJsonObject("verdict").get("kind").getAsString();
    }

    private JsonObject json() throws IOException {
        return JsonParser.parseString(
                        explain(folder, pickle(program.snapshot())).json().toString())
                .getAsJsonObject();
    }

    private String text() throws IOException {
        return TextRenderer.text(explain(folder, pickle(program.snapshot())).display(false, false))
                .replace('\n', ' ');
    }
}
