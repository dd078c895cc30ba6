package dev.tensorrepl.magics;

import static java.util.Objects.requireNonNull;

import dev.tensorrepl.display.Display;
import dev.tensorrepl.magics.plot.Figure;
import dev.tensorrepl.magics.progress.ProgressIterator;
import dev.tensorrepl.session.Presenter;
import dev.tensorrepl.tensor.Tensor;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The functions that every cell has besides the tensor API. */
public final class Prelude {
    /** The presenter of the session that was opened last. */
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
        return presenter().render(value, List.of(types));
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

    /** A chart to give a title, labels or a log scale: {@code figure().title("Loss").logY().plot(losses)}. */
    public static Figure figure() {
        return new Figure(presenter()::show);
    }

    /** Draws a vector as a line, or each column of a matrix, of which there may be eight. */
    public static void plot(Tensor values) {
        figure().plot(values);
    }

    /** Draws numbers as a line. */
    public static void plot(Collection<? extends Number> values) {
        figure().plot(values);
    }

    /** Draws an array or a list of scalar tensors as a line; or several lines, from a list, or by name from a map. */
    public static void plot(Object values) {
        figure().plot(values);
    }

    /** Draws one or more series against x. Each is a tensor, an array or a list, or a map of them by name. */
    public static void plot(Object x, Object y, Object... more) {
        figure().plot(x, y, more);
    }

    /** Draws a histogram of the finite elements, in 40 bins, or in bins that suit whole numbers. */
    public static void hist(Tensor values) {
        figure().hist(values);
    }

    /** Draws a histogram of the finite elements. */
    public static void hist(Tensor values, int bins) {
        figure().hist(values, bins);
    }

    /** Draws a histogram of an array, or of a list of numbers or scalar tensors. */
    public static void hist(Object values) {
        figure().hist(values);
    }

    /** Draws a histogram of an array, or of a list of numbers or scalar tensors. */
    public static void hist(Object values, int bins) {
        figure().hist(values, bins);
    }

    /** Draws a matrix as a heat map, or three or four channels, first or last, as a colour image. */
    public static void imshow(Tensor image) {
        figure().imshow(image);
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

    /** The numbers from 0 up to a tensor's size, with a progress bar: {@code progress(x.size(0))}. */
    public static Iterable<Integer> progress(long count) {
        return progress("", count);
    }

    /** The numbers from 0 up to a tensor's size, with a labelled progress bar. */
    public static Iterable<Integer> progress(String label, long count) {
        if (count > Integer.MAX_VALUE) {
            throw new IllegalArgumentException("progress: counts up to " + Integer.MAX_VALUE + ", not " + count);
        }
        return progress(label, (int) Math.max(0, count));
    }

    /** Iterates over items with a progress bar. */
    public static <T> Iterable<T> progress(Iterable<T> items) {
        return progress("", items);
    }

    /** Iterates over items with a labelled progress bar. */
    public static <T> Iterable<T> progress(String label, Iterable<T> items) {
        return () -> new ProgressIterator<>(
                label, items.iterator(), items instanceof Collection<?> all ? all.size() : -1, presenter());
    }

    private static String text(@Nullable Object value) {
        if (value instanceof char[] characters) {
            return new String(characters);
        }
        // No other method of the JDK writes an array of any type.
        String bracketed = Arrays.deepToString(new @Nullable Object[] {value});
        return bracketed.substring(1, bracketed.length() - 1);
    }

    private static Presenter presenter() {
        return requireNonNull(presenter, "there is no session");
    }
}
