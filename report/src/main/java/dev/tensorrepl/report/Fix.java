package dev.tensorrepl.report;

import static java.util.stream.Collectors.joining;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.common.Words;
import java.util.List;
import java.util.Locale;
import java.util.OptionalLong;

/**
 * How to get an entry's memory back.
 *
 * @param commands one magic, or Java statements without their semicolons, to run in this order
 * @param advice what else has to be done, in words
 * @param frees by how much allocated bytes then fall: those of tensors, or for any other entry those of all kinds
 * @param results the results whose memory that includes, since the commands release them in passing
 * @param returns how much of that then leaves the process; empty where a library's pool decides
 * @param note what else a reader should know, or nothing
 */
public record Fix(
        List<String> commands,
        List<String> advice,
        long frees,
        Loss loss,
        List<String> results,
        OptionalLong returns,
        String note) {
    /** What the program no longer has afterwards. */
    public enum Loss {
        NOTHING,
        GRAPH,
        GRADIENTS,
        DATA;

        public String key() {
            return name().toLowerCase(Locale.ROOT);
        }
    }

    /** One line that can be pasted as it is: all that is not code is a comment. */
    public String line() {
        String code = commands.stream()
                .map(command -> command.startsWith("%") ? command : command + ";")
                .collect(joining(" "));
        String words = advice.isEmpty() ? "" : String.join(", and ", advice) + ": ";
        return (code.isEmpty() ? "// " : code + "  // " + (words.isEmpty() ? "" : "and ")) + words + effect();
    }

    /** Such as {@code frees 4.0 MiB, keeps the data}. */
    public String effect() {
        return "frees " + Bytes.format(frees)
                + (results.isEmpty() ? "" : " with " + Words.some(results, 2))
                + (returns.orElse(frees) < frees - frees / 20
                        ? ", of which " + Bytes.format(returns.getAsLong()) + " is resident"
                        : "")
                + (loss == Loss.NOTHING ? ", keeps the data" : ", loses the " + loss.key())
                + (note.isEmpty() ? "" : "; " + note);
    }
}
