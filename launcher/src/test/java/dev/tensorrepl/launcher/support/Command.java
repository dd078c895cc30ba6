package dev.tensorrepl.launcher.support;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.stream.Stream;

/** What a run of {@code ./tensor-repl} gave. */
public record Command(int status, String out, String err) {
    public static final Path ROOT = Path.of("..").toAbsolutePath().normalize();
    public static final String SCRIPT = ROOT.resolve("tensor-repl").toString();

    public static Command run(String... arguments) throws Exception {
        return run(builder(arguments), "");
    }

    public static ProcessBuilder builder(String... arguments) {
        return new ProcessBuilder(
                Stream.concat(Stream.of(SCRIPT), Stream.of(arguments)).toList());
    }

    public static Command run(ProcessBuilder builder, String input) throws Exception {
        Path out = Files.createTempFile("out", null);
        Path err = Files.createTempFile("err", null);
        Process process =
                builder.redirectOutput(out.toFile()).redirectError(err.toFile()).start();
        try {
            try (OutputStream stdin = process.getOutputStream()) {
                stdin.write(input.getBytes(UTF_8));
            }
            assertThat(process.waitFor(Duration.ofMinutes(5))).as("ended").isTrue();
            return new Command(process.exitValue(), Files.readString(out), Files.readString(err));
        } finally {
            process.destroyForcibly();
            Files.delete(out);
            Files.delete(err);
        }
    }
}
