package dev.tensorrepl.session;

import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * One top-level statement, declaration, expression or magic.
 *
 * @param file where it was read from, or null if it was typed
 * @param line the line of that file on which it starts
 */
public record Cell(String source, @Nullable String file, int line) {
    private static final Pattern MAGIC = Pattern.compile("\\s*(%%?[A-Za-z_]|/[A-Za-z?])");

    /** Whether a line is a magic or a slash command, provided that a statement could start there. */
    public static boolean startsMagic(String line) {
        return MAGIC.matcher(line).lookingAt();
    }

    public boolean isMagic() {
        return startsMagic(source);
    }
}
