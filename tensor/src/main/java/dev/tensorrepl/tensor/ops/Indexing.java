package dev.tensorrepl.tensor.ops;

import dev.tensorrepl.tensor.core.Layout;
import dev.tensorrepl.tensor.core.TensorImpl;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.stream.Stream;

/** NumPy's basic index syntax: integers, slices, {@code ...} and {@code None}. Every such index gives a view. */
public final class Indexing {
    private final String op;
    private final Layout source;
    private final long[] shape;
    private final long[] strides;
    private int rank;
    private int consumed;
    private long offset;

    private Indexing(String op, Layout source, int mostNewDimensions) {
        this.op = op;
        this.source = source;
        this.shape = new long[source.rank() + mostNewDimensions];
        this.strides = new long[shape.length];
        this.offset = source.offset;
    }

    public static TensorImpl select(String op, TensorImpl x, long[] indices) {
        return x.open(op).view(layout -> select(op, layout, indices));
    }

    public static TensorImpl select(String op, TensorImpl x, String index) {
        return x.open(op).view(layout -> select(op, layout, index));
    }

    private static Layout select(String op, Layout layout, long[] indices) {
        Indexing indexing = new Indexing(op, layout, 0);
        indexing.requireAtMostRank(indices.length);
        for (long index : indices) {
            indexing.pick(index);
        }
        return indexing.finish();
    }

    private static Layout select(String op, Layout layout, String index) {
        List<String> terms = new ArrayList<>(
                Stream.of(index.split(",", -1)).map(String::strip).toList());
        if (terms.getLast().isEmpty()) {
            terms.removeLast();
        }
        if (index.contains("[")) {
            throw new IllegalArgumentException(op + ": the index \"" + index
                    + "\" has a list in it; pass a tensor of indices, or use indexSelect");
        }
        if (Collections.frequency(terms, "...") > 1) {
            throw new IllegalArgumentException(op + ": the index \"" + index + "\" has more than one ...");
        }
        int indexed = terms.size() - Collections.frequency(terms, "...") - Collections.frequency(terms, "None");
        Indexing indexing = new Indexing(op, layout, terms.size());
        indexing.requireAtMostRank(indexed);
        for (String term : terms) {
            try {
                switch (term) {
                    case "..." -> indexing.keep(layout.rank() - indexed);
                    case "None" -> indexing.add(1, 1);
                    default -> indexing.apply(term.split(":", -1));
                }
            } catch (NumberFormatException e) {
                throw new IllegalArgumentException(op + ": cannot read '" + term + "' in the index \"" + index
                        + "\"; write an integer, start:stop:step, ... or None");
            }
        }
        return indexing.finish();
    }

    private void apply(String[] fields) {
        if (fields.length == 1) {
            pick(Long.parseLong(fields[0]));
            return;
        }
        if (fields.length > 3) {
            throw new NumberFormatException();
        }
        long size = source.shape[consumed];
        long step = fields.length < 3 || fields[2].isBlank() ? 1 : Long.parseLong(fields[2].strip());
        if (step == 0) {
            throw new IllegalArgumentException(op + ": a slice's step cannot be 0");
        }
        step = Math.clamp(step, -size - 1, size + 1);
        long low = step > 0 ? 0 : -1;
        long high = size + low;
        long start = fields[0].isBlank() ? (step > 0 ? low : high) : Math.clamp(bound(fields[0], size), low, high);
        long stop = fields[1].isBlank() ? (step > 0 ? high : low) : Math.clamp(bound(fields[1], size), low, high);
        long length = Math.max(0, Math.ceilDiv(stop - start, step));
        long stride = source.strides[consumed++];
        offset += length == 0 ? 0 : start * stride;
        add(length, length > 1 ? stride * step : stride);
    }

    private static long bound(String field, long size) {
        long bound = Long.parseLong(field.strip());
        return bound < 0 ? bound + size : bound;
    }

    private void pick(long index) {
        offset += source.position(op, consumed, index) * source.strides[consumed++];
    }

    private void keep(int dimensions) {
        for (int i = 0; i < dimensions; i++, consumed++) {
            add(source.shape[consumed], source.strides[consumed]);
        }
    }

    private void add(long size, long stride) {
        shape[rank] = size;
        strides[rank++] = stride;
    }

    private void requireAtMostRank(int indices) {
        if (indices > source.rank()) {
            throw new IndexOutOfBoundsException(op + ": too many indices: " + indices + " for the shape " + source);
        }
    }

    private Layout finish() {
        keep(source.rank() - consumed);
        Layout.requireRank(op, rank);
        return new Layout(Arrays.copyOf(shape, rank), Arrays.copyOf(strides, rank), offset);
    }
}
