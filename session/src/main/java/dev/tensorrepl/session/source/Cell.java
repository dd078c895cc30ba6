package dev.tensorrepl.session.source;

import java.util.OptionalInt;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * One top-level statement, declaration, expression or magic.
 *
 * @param file where it was read from, or null if it was typed
 * @param line the line of that file on which it starts
 * @param offset if it is a part of a larger cell, such as a notebook's, how many of that one's lines come before it
 * @param comment the {@code //} comment that ends it in place of a semicolon, which may be meant as Python's division
 */
public record Cell(String source, @Nullable String file, int line, OptionalInt offset, String comment) {
    private static final Pattern MAGIC = Pattern.compile("\\s*(%%?[A-Za-z_]|/[A-Za-z?])");

    public Cell(String source, @Nullable String file, int line) {
        this(source, file, line, OptionalInt.empty(), "");
    }

    /** Whether a line is a magic or a slash command, provided that a statement could start there. */
    public static boolean startsMagic(String line) {
        return MAGIC.matcher(line).lookingAt();
    }

    public boolean isMagic() {
        return startsMagic(source);
    }

    /** Returns a part of this cell that starts {@code linesDown} lines down. */
    public Cell part(String text, int linesDown) {
        return new Cell(
                text,
                file,
                line + linesDown,
                hasLines() ? OptionalInt.of(offset.orElse(0) + linesDown) : OptionalInt.empty(),
                "");
    }

    public Cell withComment(String text) {
        return new Cell(source, file, line, offset, text);
    }

    /** Whether a place in it needs a line number. */
    public boolean hasLines() {
        return offset.isPresent() || source.contains("\n");
    }
}
