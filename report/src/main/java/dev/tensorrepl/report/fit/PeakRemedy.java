package dev.tensorrepl.report.fit;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.display.Display;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A way to need less memory.
 *
 * @param code one cell that runs as it is; null if the user has to edit their own
 * @param frees an estimate of how much lower the peak will be; null if the step failed before that could be told
 */
public record PeakRemedy(
        @Nullable String code, String advice, @Nullable Long frees) {
    public static final String NO_GRAD = "if no backward() follows, run the forward pass inside noGrad(() -> ...)";

    /** Shows nothing if there are none. */
    public static Display display(List<PeakRemedy> remedies) {
        List<Display.Detail> fixes = remedies.stream()
                .map(remedy -> Display.Detail.code(remedy.line()))
                .toList();
        return fixes.isEmpty()
                ? Display.group()
                : new Display.Entries(List.of(new Display.Entry("", "To need less:", "", fixes)));
    }

    /** The code, with the rest as its comment. */
    private String line() {
        return (code == null ? "" : code + "  ") + "// " + advice
                + (frees == null ? "" : ": frees about " + Bytes.format(frees));
    }
}
