package dev.tensorrepl.report.snapshot;

import static dev.tensorrepl.report.snapshot.Program.MIB;
import static dev.tensorrepl.report.snapshot.Program.explain;
import static dev.tensorrepl.report.snapshot.Program.pickle;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import dev.tensorrepl.display.TextRenderer;
import dev.tensorrepl.report.view.ExplanationView;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.time.Instant;
import java.util.Arrays;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

class BadSnapshotsTest {
    @TempDir
    Path folder;

    static Stream<Arguments> files() {
        return Stream.of(
                arguments("", "it is empty"),
                arguments("PK\3\4", "torch.save"),
                arguments("version https://git-lfs.github.com/spec/v1", "Git LFS"),
                arguments("(dp0\n.", "neither a pickle of protocol 2 or later"),
                arguments("{\"a\": 1}", "not a snapshot from %mem_snapshot"),
                arguments("{\"format\": 1, \"segments\": [", "it is cut short"),
                arguments("[".repeat(100_000), "limit of 255 levels"),
                arguments("\200\6}.", "protocol 6"),
                arguments("\200\4}", "it is cut short, after 3 bytes"),
                arguments("\200\4]K\1a.", "not a memory snapshot"),
                arguments("\200\2cos\nsystem\nX\2\0\0\0ls\205R.", "it asks for os.system"),
                arguments("\200\4\214\5numpy\214\7ndarray\223.", "it asks for numpy.ndarray"),
                arguments("\200\4]\224h\0a.", "contains itself"),
                arguments("\200\4" + "]".repeat(300) + "a".repeat(299) + ".", "limit of 100 levels"),
                arguments("\200\4" + "](".repeat(100_000) + ".", "limit of 100 levels"),
                arguments(
                        "\200\4]\224"
                                + IntStream.range(0, 60)
                                        .mapToObj(i -> "](h" + (char) i + "h" + (char) i + "e\224")
                                        .collect(joining())
                                + ".",
                        "expand past the limit"),
                arguments("\200\4X\377\377\377\177.", "longer than the limit"));
    }

    @ParameterizedTest(name = "{1}")
    @MethodSource("files")
    void theMessageNamesTheCause(String content, String cause) {
        assertThatThrownBy(() -> explain(folder, content.getBytes(StandardCharsets.ISO_8859_1)))
                .isInstanceOf(IOException.class)
                .hasMessageContaining(cause);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
   4 | two segments are at
   1 | neither freed nor in use at the end
   3 | two blocks are at
   0 | two segments are at
   """)
    void aTraceThatContradictsItsSegmentsIsRefused(int event, String cause) {
        Program program = new Program();
        program.free(program.alloc(30 * MIB, 1));
        program.emptyCache();
        program.events.add(event, program.events.get(event));
        assertThatThrownBy(() -> explain(folder, pickle(program.snapshot())))
                .hasMessageContainingAll("its trace contradicts its segments", cause);
    }

    @Test
    @Tag("slow")
    void mutationsGetAReportOrAClearRefusal() throws IOException {
        Program program = new Program();
        program.capacity = 120 * MIB;
        Program.Block old = program.alloc(3 * MIB, 1);
        program.forget();
        for (int i = 0; i < 4; i++) {
            program.free(program.alloc(25 * MIB, 2));
            program.alloc(1000, 3);
        }
        program.free(old);
        program.alloc(110 * MIB + 1, 4);
        program.alloc(500 * MIB, 4);
        byte[] whole = pickle(program.snapshot());
        Random random = new Random(17);
        int rounds = Integer.getInteger("rounds", 3000);
        int refused = 0;
        for (int round = 0; round < rounds; round++) {
            byte[] file = Arrays.copyOf(whole, round % 20 == 0 ? 1 + random.nextInt(whole.length) : whole.length);
            for (int changes = 1 + random.nextInt(2); changes > 0; changes--) {
                int at = random.nextInt(file.length);
                file[at] = (byte) (random.nextBoolean() ? random.nextInt(256) : file[at] ^ (1 << random.nextInt(8)));
            }
            try {
                ExplanationView view = explain(folder, file);
                assertThat(TextRenderer.text(view.display(true, false)) + view.json() + view.page("f", Instant.EPOCH))
                        .contains("Verdict");
            } catch (IOException e) {
                assertThat(e.getMessage())
                        .as("round %d", round)
                        .matches("(?s)(its?|the|an?|one) .{8,}")
                        .doesNotContain("null", "java.");
                refused++;
            }
        }
        assertThat(refused).isBetween(rounds / 3, rounds - rounds / 30);
    }
}
