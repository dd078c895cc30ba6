package dev.tensorrepl.nn;

import static dev.tensorrepl.nn.Functions.optional;
import static dev.tensorrepl.tensor.core.TensorImpl.unwrap;
import static java.util.stream.Collectors.joining;

import dev.tensorrepl.nn.ops.Attention;
import dev.tensorrepl.nn.ops.Compositions;
import dev.tensorrepl.tensor.Tensor;
import dev.tensorrepl.tensor.Tensors;
import dev.tensorrepl.tensor.backend.ScalarType;
import dev.tensorrepl.tensor.core.Activity;
import dev.tensorrepl.tensor.core.Layout;
import dev.tensorrepl.tensor.core.TensorImpl;
import dev.tensorrepl.tensor.core.Views;
import dev.tensorrepl.tensor.ops.Elementwise;
import dev.tensorrepl.tensor.ops.Op;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** PyTorch's {@code nn.MultiheadAttention}, with no dropout and no weights in its result. It takes {@code [positions, batch, size]} unless it is {@link #batchFirst}. */
public final class MultiheadAttention extends Layer {
    /** The weights of the queries, the keys and the values, one below the other. */
    public Tensor inProjWeight;

    /** The biases of the queries, the keys and the values, one after the other. */
    public Tensor inProjBias;

    /** The layer that joins the heads. */
    public final Linear outProj;

    private final long heads;
    private boolean batchFirst;
    private boolean causal;

    /** The size must be a multiple of the heads. */
    public MultiheadAttention(long size, long heads) {
        if (positive("size", size) % positive("heads", heads) != 0) {
            throw new IllegalArgumentException(
                    "MultiheadAttention: the size " + size + " cannot be split into " + heads + " heads");
        }
        this.heads = heads;
        inProjWeight = uniform(Math.sqrt(1.5 / (double) size), 3 * size, size);
        inProjBias = parameter(Tensors.zeros(3 * size));
        outProj = new Linear(size, size, false);
        outProj.bias = parameter(Tensors.zeros(size));
    }

    /** Makes it take and give {@code [batch, positions, size]}. Returns this layer. */
    public MultiheadAttention batchFirst() {
        batchFirst = true;
        return this;
    }

    /** Keeps each position from seeing later ones. Returns this layer. */
    public MultiheadAttention causal() {
        causal = true;
        return this;
    }

    /** Computes self-attention. */
    @Override
    public Tensor forward(Tensor x) {
        return forward(x, x, x, null);
    }

    /** Computes attention from queries to keys and values. */
    public Tensor forward(Tensor query, Tensor key, Tensor value) {
        return forward(query, key, value, null);
    }

    /**
     * Computes attention with PyTorch's {@code attn_mask}, {@code [queries, keys]} or one for each sample and head: true
     * where a query does not see a key, or floats to add.
     */
    public Tensor forward(Tensor query, Tensor key, Tensor value, @Nullable Tensor mask) {
        TensorImpl keys = besides(query, key);
        TensorImpl values = besides(query, value);
        TensorImpl hidden = besides(query, mask);
        boolean ownKeys = query != null && query.equals(key);
        boolean ownValues = query != null && query.equals(value);
        return pass(query, queries -> attend(queries, ownKeys ? queries : keys, ownValues ? queries : values, hidden));
    }

    /** A checkpoint keeps the other arguments for its second pass. */
    private @Nullable TensorImpl besides(Tensor query, @Nullable Tensor other) {
        TensorImpl tensor = optional(other);
        return tensor != null && Activity.isCheckpointed(this) && !tensor.equals(unwrap(query))
                ? tensor.escape()
                : tensor;
    }

    private TensorImpl attend(
            TensorImpl query, @Nullable TensorImpl key, @Nullable TensorImpl value, @Nullable TensorImpl mask) {
        List<TensorImpl> inputs = Stream.of(query, key, value)
                .map(input -> TensorImpl.argument("attention", input))
                .toList();
        long size = inProjWeight.size(1);
        if (inputs.stream()
                .anyMatch(input -> input.layout.rank() != query.layout.rank()
                        || query.layout.rank() < 2
                        || query.layout.rank() > 3
                        || input.size(-1) != size)) {
            throw new IllegalArgumentException(
                    "needs " + (batchFirst ? "[batch, positions, " : "[positions, batch, ") + size + "], not "
                            + inputs.stream()
                                    .map(input -> input.layout.toString())
                                    .distinct()
                                    .collect(joining(" and ")));
        }
        TensorImpl joint = query.equals(key) && query.equals(value)
                ? Compositions.linear(query, unwrap(inProjWeight), unwrap(inProjBias))
                : null;
        List<TensorImpl> parts = IntStream.range(0, 3)
                .mapToObj(k -> joint != null
                        ? joint.narrow(-1, k * size, size)
                        : Compositions.linear(
                                inputs.get(k),
                                unwrap(inProjWeight).narrow(0, k * size, size),
                                unwrap(inProjBias).narrow(0, k * size, size)))
                .map(part -> Views.moveDim(
                        part.reshape(Layout.join(
                                Arrays.copyOf(part.layout.shape, query.layout.rank() - 1), heads, size / heads)),
                        positions(query),
                        -2))
                .toList();
        TensorImpl allowed = mask == null ? null : allowed(mask, query.layout.rank());
        TensorImpl attended = Attention.apply(parts.get(0), parts.get(1), parts.get(2), allowed, causal);
        return outProj.apply(Views.moveDim(attended, -2, positions(query)).reshape(query.layout.shape));
    }

    @Override
    String title() {
        return "MultiheadAttention(" + inProjWeight.size(1) + ", " + heads + ")";
    }

    private int positions(TensorImpl x) {
        return batchFirst ? x.layout.rank() - 2 : 0;
    }

    private TensorImpl allowed(TensorImpl mask, int rank) {
        TensorImpl byHead =
                mask.layout.rank() == 3 && rank == 3 ? mask.reshape(-1, heads, mask.size(1), mask.size(2)) : mask;
        return mask.dtype == ScalarType.BOOL ? Elementwise.apply(Op.LOGICAL_NOT, byHead) : byHead;
    }
}
