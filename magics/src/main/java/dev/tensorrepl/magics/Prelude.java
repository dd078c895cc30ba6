package dev.tensorrepl.magics;

import dev.tensorrepl.session.PlainText;
import dev.tensorrepl.session.Values;
import org.jspecify.annotations.Nullable;

/** The functions that every cell has besides the tensor API. */
public final class Prelude {
    private Prelude() {}

    /** Prints a line break. */
    public static void println() {
        System.out.println();
    }

    /** Prints a value and a line break. */
    public static void println(@Nullable Object value) {
        System.out.println(value);
    }

    /** Prints a value. */
    public static void print(@Nullable Object value) {
        System.out.print(value);
    }

    /** Prints values as {@code String.format} writes them. */
    @SuppressWarnings("AnnotateFormatMethod")
    public static void printf(String format, @Nullable Object... values) {
        System.out.printf(format, values);
    }

    /** Shows a value as a cell's result is shown, cut short if it is large. */
    public static void display(@Nullable Object value) {
        System.out.println(PlainText.lines(Values.render(value)));
    }
}
