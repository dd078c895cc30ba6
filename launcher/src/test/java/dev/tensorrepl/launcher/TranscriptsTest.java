package dev.tensorrepl.launcher;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tensorrepl.launcher.support.Command;
import dev.tensorrepl.launcher.support.Repl;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Types each transcript of the docs into a fresh session, and compares what comes back. */
class TranscriptsTest {
    private static final Pattern TRANSCRIPT = Pattern.compile("(?s)(?<=```console\n).*?(?=```)");
    private static final Pattern INPUT = Pattern.compile("(?m)^tensor> .*\n(   \\.\\.\\.> .*\n)*");

    @RegisterExtension
    final Repl repl = new Repl(true);

    record Transcript(Path page, int index) {
        MatchResult find() throws IOException {
            return TRANSCRIPT.matcher(Files.readString(page)).results().toList().get(index);
        }

        @Override
        public String toString() {
            return page.getFileName() + " #" + (index + 1);
        }
    }

    static List<Transcript> transcripts() throws IOException {
        List<Transcript> transcripts = new ArrayList<>();
        try (Stream<Path> docs = Files.list(Command.ROOT.resolve("docs"))) {
            for (Path page : Stream.concat(Stream.of(Command.ROOT.resolve("README.md")), docs)
                    .filter(path -> path.toString().endsWith(".md"))
                    .toList()) {
                int count = (int)
                        TRANSCRIPT.matcher(Files.readString(page)).results().count();
                IntStream.range(0, count).forEach(index -> transcripts.add(new Transcript(page, index)));
            }
        }
        return transcripts;
    }

    @ParameterizedTest
    @MethodSource("transcripts")
    void isWhatThePromptShows(Transcript transcript) throws IOException {
        MatchResult written = transcript.find();
        String real = INPUT.matcher(written.group())
                .results()
                .map(input -> input.group() + repl.type(input.group().replaceAll("(?m)^.{8}", "")))
                .collect(joining());
        if ("update".equals(System.getProperty("transcripts"))) {
            String page = Files.readString(transcript.page());
            Files.writeString(
                    transcript.page(), page.substring(0, written.start()) + real + page.substring(written.end()));
        }
        assertThat(withoutPointers(transcript.find().group())).isEqualTo(withoutPointers(real));
    }

    private static String withoutPointers(String text) {
        return text.replaceAll("0x\\p{XDigit}+", "0x");
    }
}
