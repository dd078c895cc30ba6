package dev.tensorrepl.magics;

import static java.util.Objects.requireNonNull;

import dev.tensorrepl.session.Display;
import dev.tensorrepl.session.Presenter;
import dev.tensorrepl.tensor.Tensor;
import dev.tensorrepl.tensor.Tensors;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The functions that every cell has besides the tensor API. */
public final class Prelude {
    /** That of the session that was opened last. */
    static volatile @Nullable Presenter presenter;

    private Prelude() {}

    /** Prints a line break. */
    public static void println() {
        System.out.println();
    }

    /** Prints a value, or an array's elements, and a line break. */
    public static void println(@Nullable Object value) {
        System.out.println(text(value));
    }

    /** Prints characters and a line break. */
    public static void println(char @Nullable [] characters) {
        System.out.println(text(characters));
    }

    /** Prints a value, or an array's elements. */
    public static void print(@Nullable Object value) {
        System.out.print(text(value));
    }

    /** Prints values as {@code String.format} writes them. */
    @SuppressWarnings("AnnotateFormatMethod")
    public static void printf(String format, @Nullable Object... values) {
        System.out.printf(format, values);
    }

    /** Shows a value now, as the given MIME types or else as suits it. Returns an id for {@code updateDisplay}. */
    public static String display(@Nullable Object value, String... types) {
        return presenter().show(presenter().render(value, List.of(types)));
    }

    /** A value as the given MIME types, such as {@code "text/html"}, to be a cell's result or to be displayed. */
    public static Display render(@Nullable Object value, String... types) {
        return new Display(presenter().render(value, List.of(types)));
    }

    /** Replaces what {@code display} showed. A terminal shows it anew. */
    public static void updateDisplay(String id, @Nullable Object value, String... types) {
        presenter()
                .update(
                        requireNonNull(id, "updateDisplay: the id is null"),
                        presenter().render(value, List.of(types)));
    }

    /** Clears the output of the running notebook cell when the next output comes. */
    public static void clearOutput() {
        presenter().clear();
    }

    /** Draws a vector as a line, or each column of a matrix, of which there may be eight. */
    public static void plot(Tensor values) {
        display(Plots.lines(values));
    }

    /** Draws numbers as a line. */
    public static void plot(Collection<? extends Number> values) {
        try (Tensor vector =
                Tensors.tensor(values.stream().mapToDouble(Number::doubleValue).toArray())) {
            plot(vector);
        }
    }

    /** Draws a histogram of the finite elements, in 40 bins, or in bins that suit whole numbers. */
    public static void hist(Tensor values) {
        display(Plots.histogram(values));
    }

    /** Draws a histogram of the finite elements. */
    public static void hist(Tensor values, int bins) {
        display(Plots.histogram(values, bins));
    }

    /** Draws a matrix as a heat map, or three or four channels, first or last, as a colour image. */
    public static void imshow(Tensor image) {
        display(Pictures.of(image));
    }

    /** The numbers from 0 up to {@code count}, with a progress bar: {@code for (int i : progress(100))}. */
    public static Iterable<Integer> progress(int count) {
        return progress("", count);
    }

    /** The numbers from 0 up to {@code count}, with a labelled progress bar. */
    public static Iterable<Integer> progress(String label, int count) {
        return () ->
                new ProgressIterator<>(label, IntStream.range(0, count).iterator(), Math.max(0, count), presenter());
    }

    /** The same items, with a progress bar. */
    public static <T> Iterable<T> progress(Iterable<T> items) {
        return progress("", items);
    }

    /** The same items, with a labelled progress bar. */
    public static <T> Iterable<T> progress(String label, Iterable<T> items) {
        return () -> new ProgressIterator<>(
                label, items.iterator(), items instanceof Collection<?> all ? all.size() : -1, presenter());
    }

    private static String text(@Nullable Object value) {
        if (value instanceof char[] characters) {
            return new String(characters);
        }
        // Only this writes an array of any type.
        String bracketed = Arrays.deepToString(new @Nullable Object[] {value});
        return bracketed.substring(1, bracketed.length() - 1);
    }

    private static Presenter presenter() {
        return requireNonNull(presenter, "there is no session");
    }
}
