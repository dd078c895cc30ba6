package dev.tensorrepl.session.source;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileSystemException;
import java.nio.file.NoSuchFileException;
import org.jspecify.annotations.Nullable;

/** Why a cell failed, as text for the user. It holds none of the user's objects. */
public final class CellFailure extends RuntimeException {
    private static final long serialVersionUID = 1;
    private static final String INTERRUPTED = "Interrupted";

    private final transient @Nullable Location location;
    private final String kind;

    /** Makes the failure of the running magic. */
    public CellFailure(String message) {
        this(null, message);
    }

    public CellFailure(@Nullable Location location, String message) {
        this("Error", location, message);
    }

    public CellFailure(String kind, @Nullable Location location, String message) {
        super(message, null, false, false);
        this.location = location;
        this.kind = kind;
    }

    /** Makes a failure such as {@code cannot read a.jsh: there is no such file or folder}. */
    public static CellFailure ofFile(String verb, String file, IOException cause) {
        String reason = switch (cause) {
            case NoSuchFileException _ -> "there is no such file or folder";
            case AccessDeniedException _ -> "permission denied";
            case FileSystemException e when e.getReason() != null -> e.getReason();
            default -> String.valueOf(cause.getMessage());
        };
        return new CellFailure("cannot " + verb + " " + file + ": " + reason);
    }

    public static CellFailure interrupted(String detail) {
        return new CellFailure(INTERRUPTED, null, INTERRUPTED + detail);
    }

    /** Whether the user stopped the cell. */
    public boolean isInterrupt() {
        return kind.equals(INTERRUPTED);
    }

    /** Returns one word, such as the simple name of what was thrown. */
    public String kind() {
        return kind;
    }

    /** The message, after the file and line if the cell came from a file. */
    public String report() {
        return (location == null || location.cell().file() == null ? "" : location + ": ") + getMessage();
    }

    /** Returns this failure with more lines between its message and its stack. */
    public CellFailure explained(String lines) {
        String[] parts = requireNonNull(getMessage()).split("(?=\n    at )", 2);
        return new CellFailure(kind, location, parts[0] + "\n" + lines + (parts.length > 1 ? parts[1] : ""));
    }

    /** This failure, placed at a line unless it has a place already. */
    public CellFailure orAt(Location fallback) {
        return location != null ? this : new CellFailure(kind, fallback, requireNonNull(getMessage()));
    }
}
