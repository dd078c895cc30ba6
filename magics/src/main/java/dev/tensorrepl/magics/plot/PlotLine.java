package dev.tensorrepl.magics.plot;

import dev.tensorrepl.tensor.Tensor;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.SequencedMap;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/** One line of a plot. With no x, its values are at their indices. */
record PlotLine(String name, @Nullable Numbers x, Numbers y) {
    static final int MAX_LINES = 8;

    interface Visitor {
        void visit(long index, double x, double y);
    }

    /** Returns one line for a vector, or one for each column of a matrix, each vector in a list, or each entry of a map. */
    static List<PlotLine> of(String name, @Nullable Numbers x, @Nullable Object y) {
        List<PlotLine> curves = new ArrayList<>();
        String prefix = name.isEmpty() ? "" : name + " ";
        switch (y) {
            case Tensor tensor
            when tensor.dim() == 2 && tensor.size(1) <= MAX_LINES ->
                LongStream.range(0, tensor.size(1))
                        .forEach(i -> curves.addAll(
                                of(tensor.size(1) == 1 ? name : prefix + "column " + i, x, tensor.select(1, i))));
            case Tensor tensor
            when tensor.dim() != 1 ->
                throw new IllegalArgumentException("plot: needs a vector, or a matrix of at most " + MAX_LINES
                        + " columns, not " + Arrays.toString(tensor.shape()));
            case Map<?, ?> map -> {
                List<Map.Entry<?, ?>> entries = new ArrayList<>(map.entrySet());
                if (!(map instanceof SequencedMap)) {
                    // Map.of has another order in each process.
                    entries.sort(Comparator.comparing(entry -> String.valueOf(entry.getKey())));
                }
                entries.forEach(entry -> curves.addAll(of(prefix + entry.getKey(), x, entry.getValue())));
            }
            case Iterable<?> _, Object[] _ -> {
                List<@Nullable Object> items = Numbers.items("plot", y);
                if (items.isEmpty() || !items.stream().allMatch(PlotLine::isSeries)) {
                    curves.add(new PlotLine(name, x, Numbers.of("plot", items)));
                } else {
                    requireFew(items.size());
                    items.forEach(item -> curves.addAll(of(prefix + "series " + curves.size(), x, item)));
                }
            }
            case null, default -> curves.add(new PlotLine(name, x, Numbers.of("plot", y)));
        }
        return curves;
    }

    static Numbers xs(Object x) {
        List<PlotLine> curves = of("", null, x);
        if (curves.size() != 1) {
            throw new IllegalArgumentException("plot: x must be one vector, not " + curves.size());
        }
        return curves.getFirst().y();
    }

    static void requireFew(int lines) {
        if (lines < 1 || lines > MAX_LINES) {
            throw new IllegalArgumentException("plot: draws from 1 to " + MAX_LINES + " lines, not " + lines);
        }
    }

    PlotLine {
        if (x != null && x.count() != y.count()) {
            throw new IllegalArgumentException(
                    "plot: x has " + x.count() + " values, but " + (name.isEmpty() ? "y" : name) + " has " + y.count());
        }
    }

    void forEach(Visitor visitor) {
        for (long from = 0; from < y.count(); from += Numbers.PIECE) {
            long to = Math.min(y.count(), from + Numbers.PIECE);
            double[] ys = y.read(from, to);
            double[] xs =
                    x == null ? LongStream.range(from, to).asDoubleStream().toArray() : x.read(from, to);
            for (int i = 0; i < ys.length; i++) {
                visitor.visit(from + i, xs[i], ys[i]);
            }
        }
    }

    private static boolean isSeries(@Nullable Object item) {
        return item instanceof Tensor tensor
                ? tensor.numel() != 1
                : item instanceof Iterable || (item != null && item.getClass().isArray());
    }
}
