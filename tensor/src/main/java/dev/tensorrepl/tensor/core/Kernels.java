package dev.tensorrepl.tensor.core;

import dev.tensorrepl.tensor.backend.Backend;
import dev.tensorrepl.tensor.backend.Fold;
import dev.tensorrepl.tensor.backend.Formula;
import dev.tensorrepl.tensor.backend.Operand;
import dev.tensorrepl.tensor.backend.ScalarType;
import java.lang.ref.Reference;

/** Runs formulas over tensors, for the op families. Nothing here is seen by autograd. */
public final class Kernels {
    /** Stands for a rank where all dimensions are read as one. */
    private static final int FLAT = -1;

    private Kernels() {}

    /** Overwrites a tensor with a formula's results, and returns it. The inputs are broadcast to its shape. */
    public static TensorImpl map(String op, Formula formula, ScalarType compute, TensorImpl output, Term... inputs) {
        try (var _ = new Pins(op, output)) {
            return mapIntoNew(op, formula, compute, output, inputs);
        }
    }

    /** Does what {@link #map} does, for an output that the running op has just made. Nobody else can close that, so it needs no pin. */
    public static TensorImpl mapIntoNew(
            String op, Formula formula, ScalarType compute, TensorImpl output, Term... inputs) {
        try (var _ = new Pins(op, inputs)) {
            Checkpoint.noteNumbers(inputs);
            boolean flat = isFlat(output, inputs);
            int rank = flat ? FLAT : output.layout.rank();
            output.device.map(
                    formula,
                    compute.arithmetic(),
                    flat ? output.layout.flatShape() : output.layout.shape,
                    flat ? output.flatOperand() : output.operand(rank),
                    operands(rank, inputs));
        } finally {
            Reference.reachabilityFence(output);
        }
        return output;
    }

    /** A formula's results in a new tensor with the shape and dtype of a model. */
    public static TensorImpl like(String op, TensorImpl model, Formula formula, Term... inputs) {
        return mapIntoNew(op, formula, model.dtype, model.blank(op, model.dtype, model.layout.shape), inputs);
    }

    /** Folds inputs, which broadcast to the first, into a new tensor that has the folded dimensions with size 1. */
    public static TensorImpl fold(
            String op, Fold fold, ScalarType compute, Literal identity, ScalarType dtype, Axes axes, Term... inputs) {
        TensorImpl first = (TensorImpl) inputs[0];
        int rank = first.layout.rank();
        TensorImpl result = first.blank(op, dtype, axes.keptShape());
        var reduce =
                new Backend.Reduce(fold, compute.arithmetic(), identity.operand(), first.layout.shape, axes.reduced);
        try (var _ = new Pins(op, result);
                var _ = new Pins(op, inputs)) {
            result.device.reduce(reduce, result.operand(rank), operands(rank, inputs));
        }
        return result;
    }

    /** Runs a fold that adds, with FLOAT64 accumulators, which keep a sum of any length accurate. */
    public static TensorImpl sum(String op, Fold fold, ScalarType dtype, Axes axes, Term... inputs) {
        return fold(op, fold, ScalarType.FLOAT64, Literal.of(0), dtype, axes, inputs);
    }

    /** The commonest case, which needs no strides worked out. */
    private static boolean isFlat(TensorImpl output, Term[] inputs) {
        for (Term input : inputs) {
            if (input instanceof TensorImpl tensor
                    ? !tensor.layout.isRowMajor || tensor.layout.count != output.layout.count
                    : ((Literal) input).operand().kind() != Operand.Kind.IMMEDIATE) {
                return false;
            }
        }
        return output.layout.isRowMajor;
    }

    private static Operand[] operands(int rank, Term[] inputs) {
        Operand[] operands = new Operand[inputs.length];
        for (int k = 0; k < inputs.length; k++) {
            operands[k] = inputs[k] instanceof TensorImpl tensor
                    ? rank == FLAT ? tensor.flatOperand() : tensor.operand(rank)
                    : ((Literal) inputs[k]).operand();
        }
        return operands;
    }
}
