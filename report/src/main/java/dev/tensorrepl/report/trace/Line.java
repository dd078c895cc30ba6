package dev.tensorrepl.report.trace;

import dev.tensorrepl.memory.Place;
import org.jspecify.annotations.Nullable;

/** A place in a recorded program. */
public record Line(
        String label,
        String file,
        int line,
        String code,
        String call,
        Work work,
        @Nullable Line caller) implements Place {
    public static final Line BEFORE = labelled("before the trace", "", "");
    public static final Line UNKNOWN = labelled("an unknown place", "", "");
    public static final Line NO_STACK =
            new Line("no Python frame", "", 0, "backward's thread, or no stack was recorded", "", Work.BACKWARD, null);

    /** The call of a line whose matrix product made PyTorch set this memory aside. */
    public static final String WORKSPACE = "cuBLAS's workspace";

    /** What the functions on its stack are for. The last one that applies counts. */
    public enum Work {
        OTHER,
        /** An optimizer's step. */
        UPDATE,
        /** A layer's forward pass. */
        FORWARD,
        BACKWARD,
        /** Building, loading or moving a model, or an optimizer's first state. */
        SETUP
    }

    /** For memory that no line of the program can be named for. */
    public static Line labelled(String label, String explanation, String call) {
        return new Line(label, "", 0, explanation, call, Work.OTHER, null);
    }

    public static Line of(@Nullable Place place) {
        return place == null
                ? UNKNOWN
                : new Line(
                        place.label(),
                        place.file(),
                        place.line(),
                        place.code(),
                        "",
                        Work.OTHER,
                        place.caller() == null ? null : of(place.caller()));
    }

    public boolean isCode() {
        return !file.isEmpty();
    }

    /** What is equal for all that one line made, however it was reached and whatever it called. */
    public Line alone() {
        return new Line(label, file, line, code, "", Work.OTHER, null);
    }
}
