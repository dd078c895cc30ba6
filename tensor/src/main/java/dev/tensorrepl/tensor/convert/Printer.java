package dev.tensorrepl.tensor.convert;

import static java.util.Objects.requireNonNull;

import dev.tensorrepl.tensor.core.TensorImpl;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;

/** Lays a tensor out as NumPy does. It reads only the elements that it shows, and shows a bounded number. */
public final class Printer {
    private static final String OPENING = "tensor(";
    private static final int MAX_ELEMENTS = 1000;
    private static final int MAX_EDGE_ELEMENTS = 1296;
    private static final int EDGE = 3;
    private static final int LINE_WIDTH = 79;

    private final TensorImpl tensor;
    private final long[] shape;

    /** How many entries of each dimension are shown. The rest, from the middle, become "...". */
    private final long[] shown;

    private final StringBuilder out = new StringBuilder(OPENING);

    private Printer(TensorImpl tensor) {
        this.tensor = tensor;
        this.shape = tensor.layout.shape;
        this.shown = shape.clone();
        if (tensor.layout.count > MAX_ELEMENTS) {
            Arrays.setAll(shown, dim -> Math.min(shape[dim], 2 * EDGE));
            // Edges alone are still too many when there are many dimensions, so the outer ones give way.
            for (int most = 2; most >= 1; most--) {
                for (int dim = 0; dim < shown.length && shownCount() > MAX_EDGE_ELEMENTS; dim++) {
                    shown[dim] = Math.min(shown[dim], most);
                }
            }
        }
    }

    public static String print(TensorImpl tensor) {
        String facts = "shape=" + tensor.layout + ", dtype=" + tensor.dtype
                + (tensor.device.isHost() ? "" : ", device=" + tensor.device.name())
                + (tensor.requiresGrad() ? ", requiresGrad)" : ")");
        if (!tensor.tryPin()) {
            return OPENING + (tensor.autograd.traced == null ? "closed, " : "being fused, ") + facts;
        }
        try {
            if (!tensor.device.hasElements()) {
                return OPENING + "..., " + facts;
            }
            return tensor.layout.count == 0 ? OPENING + "[], " + facts : new Printer(tensor).print(facts);
        } finally {
            tensor.buffer.unpin();
        }
    }

    private String print(String facts) {
        List<Number> elements = new ArrayList<>();
        collect(0, tensor.layout.offset, elements);
        write(0, ElementFormat.format(tensor.dtype, elements).iterator());
        separate(facts.length(), 0);
        return out.append(facts).toString();
    }

    private long shownCount() {
        return Arrays.stream(shown).reduce(1, (a, b) -> a * b);
    }

    private long head(int dim) {
        return Math.ceilDiv(shown[dim], 2);
    }

    private void collect(int dim, long position, List<Number> elements) {
        if (dim == shape.length) {
            elements.add(JavaArrays.element(tensor, position));
            return;
        }
        for (long i = 0; i < shown[dim]; i++) {
            long index = i < head(dim) ? i : shape[dim] - shown[dim] + i;
            collect(dim + 1, position + index * tensor.layout.strides[dim], elements);
        }
    }

    private void write(int dim, Iterator<String> texts) {
        if (dim == shape.length) {
            out.append(texts.next());
            return;
        }
        boolean cut = shown[dim] < shape[dim];
        boolean innermost = dim == shape.length - 1;
        out.append('[');
        for (long i = 0; i < shown[dim] + (cut ? 1 : 0); i++) {
            String word = cut && i == head(dim) ? "..." : innermost ? texts.next() : null;
            if (i > 0 && innermost) {
                separate(requireNonNull(word).length() + shape.length + 1, dim + 1);
            } else if (i > 0) {
                newLines(shape.length - dim - 1, dim + 1);
            }
            if (word == null) {
                write(dim + 1, texts);
            } else {
                out.append(word);
            }
        }
        out.append(']');
    }

    /** Writes a comma, and starts a new line if this one has no room for what follows. */
    private void separate(int room, int depth) {
        if (out.length() - out.lastIndexOf("\n") + 1 + room > LINE_WIDTH) {
            newLines(1, depth);
        } else {
            out.append(", ");
        }
    }

    private void newLines(int count, int depth) {
        out.append(',').repeat('\n', count).repeat(' ', OPENING.length() + depth);
    }
}
