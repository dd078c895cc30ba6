package dev.tensorrepl.report;

import java.util.List;
import java.util.Locale;
import java.util.OptionalLong;

/**
 * How to get a finding's memory back.
 *
 * @param commands one magic, or Java statements without their semicolons, to run in this order
 * @param advice what else has to be done, in words
 * @param frees by how much allocated bytes then fall: those of tensors, or for any other finding those of all kinds
 * @param results the results whose memory that includes, since the commands release them in passing
 * @param returns how much of that then leaves the process; empty where a library's pool decides
 * @param note what else a reader should know, or nothing
 * @param needsGc whether RSS stays as it is until memory is collected and given back
 * @param breaksModel whether it takes away a model that is in use, or something that the model needs
 */
public record Fix(
        List<String> commands,
        List<String> advice,
        long frees,
        Loss loss,
        List<String> results,
        OptionalLong returns,
        String note,
        boolean needsGc,
        boolean breaksModel) {
    /** What the program no longer has afterwards. */
    public enum Loss {
        NOTHING,
        GRAPH,
        GRADIENTS,
        DATA,
        THREADS;

        public String key() {
            return name().toLowerCase(Locale.ROOT);
        }
    }

    /** A fix that loses nothing, and whose figures are known without a simulation. */
    public static Fix keepingData(
            List<String> commands, List<String> advice, long frees, long returns, boolean needsGc) {
        return new Fix(commands, advice, frees, Loss.NOTHING, List.of(), OptionalLong.of(returns), "", needsGc, false);
    }

    public Fix withNote(String more) {
        String both = note.isEmpty() ? more : note + "; " + more;
        return new Fix(commands, advice, frees, loss, results, returns, both, needsGc, breaksModel);
    }
}
