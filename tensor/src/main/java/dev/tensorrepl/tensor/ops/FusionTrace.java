package dev.tensorrepl.tensor.ops;

import static java.util.Objects.requireNonNull;

import dev.tensorrepl.tensor.backend.ScalarType;
import dev.tensorrepl.tensor.core.Autograd;
import dev.tensorrepl.tensor.core.AutogradMeta;
import dev.tensorrepl.tensor.core.Kernels;
import dev.tensorrepl.tensor.core.Literal;
import dev.tensorrepl.tensor.core.TensorImpl;
import dev.tensorrepl.tensor.core.Term;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * One run of a function that was given to {@code fuse}, on tensors that have no elements and only note what is done
 * with them. Each call is traced anew, so it sees the numbers and tensors that the function captures as they are now.
 */
public final class FusionTrace {
    private static final int MAX_OPS = 256;

    /** What a stand-in tensor stands for. */
    record Value(FusionTrace trace, int number) implements AutogradMeta.Traced {
        static @Nullable Value of(Term term) {
            return term instanceof TensorImpl tensor ? (Value) tensor.autograd.traced : null;
        }

        @Override
        public IllegalStateException refusal(String op) {
            return new IllegalStateException(
                    trace.ended
                            ? op + ": this tensor is from inside a fused function, where tensors have no elements"
                            : "fuse: " + op + " cannot be fused; call it outside the function");
        }
    }

    /** The tensors and numbers that the function was given or captured, in the order of their first use. */
    private final List<Term> terms = new ArrayList<>();

    /** For each term, how often its tensor had been written to when it was traced. */
    private final List<Integer> writes = new ArrayList<>();

    /** The terms that give a wrong result unless the loop holds them exactly, though it may compute in floats. */
    private final BitSet exact = new BitSet();

    private final List<FusedFunction.Line> lines = new ArrayList<>();
    private int ops;
    private boolean ended;

    private FusionTrace() {}

    public static TensorImpl run(Function<List<TensorImpl>, TensorImpl> function, List<TensorImpl> inputs) {
        FusionTrace trace = new FusionTrace();
        try {
            // Inside another fused function, the inputs are stand-ins already, and this becomes part of that one.
            List<TensorImpl> given = inputs.stream()
                    .map(input -> trace.enter(requireNonNull(input, "fuse: a tensor is null")))
                    .toList();
            boolean nested = inputs.stream().anyMatch(input -> input.autograd.traced != null);
            TensorImpl result =
                    requireNonNull(function.apply(nested ? inputs : given), "fuse: the function returned null");
            Value value = Value.of(result);
            return nested || value == null || !value.trace().equals(trace)
                    ? result
                    : trace.compute(result, value.number());
        } finally {
            trace.ended = true;
            // A stand-in that the function kept must not keep the real tensors.
            for (Term term : trace.terms) {
                if (term instanceof TensorImpl tensor) {
                    tensor.release();
                }
            }
            trace.terms.clear();
        }
    }

    /** The trace that one of these terms belongs to, if any does. */
    static @Nullable FusionTrace among(Term[] terms) {
        for (Term term : terms) {
            Value value = Value.of(term);
            if (value != null) {
                return value.trace();
            }
        }
        return null;
    }

    /** @param op null for a change of dtype alone */
    TensorImpl record(
            String name, @Nullable Op op, ScalarType compute, long[] shape, TensorImpl model, Term... arguments) {
        List<Integer> sources = new ArrayList<>(arguments.length);
        for (Term given : arguments) {
            // The loop's type might turn a fraction, or a large integer, into 0 before it is tested.
            Term argument =
                    compute == ScalarType.BOOL && given instanceof TensorImpl other && other.dtype != ScalarType.BOOL
                            ? record(name, Op.NE, other.dtype, other.layout.shape, model, other, Literal.of(0))
                            : given instanceof Literal number && op != null && compute.isFloatingPoint()
                                    ? number.roundedTo(op.rule == DTypeRule.TEST ? compute : compute.arithmetic())
                                    : given;
            Value value = Value.of(argument);
            if (value != null && (value.trace().ended || !value.trace().equals(this))) {
                throw new IllegalStateException(
                        name + ": this tensor is from inside another fused function; pass it in as an argument");
            }
            sources.add(value != null ? value.number() : input(argument));
        }
        if (compute == ScalarType.INT64) {
            // Rounding keeps a value on its side of a number that is not rounded itself.
            boolean testsNumber = op != null
                    && op.rule == DTypeRule.TEST
                    && Arrays.stream(arguments)
                                    .filter(TensorImpl.class::isInstance)
                                    .count()
                            == 1;
            for (int source : sources) {
                if (lines.get(source) instanceof FusedFunction.Input(int term)
                        && !(testsNumber && terms.get(term) instanceof TensorImpl)) {
                    exact.set(term);
                }
            }
        }
        if (++ops > MAX_OPS) {
            throw new IllegalArgumentException(
                    "fuse: the function has more than " + MAX_OPS + " ops; fuse it in parts");
        }
        lines.add(new FusedFunction.Apply(op, compute, sources, Autograd.isRecording()));
        return model.standIn(
                op == null ? compute : op.rule.resultType(compute), shape, new Value(this, lines.size() - 1));
    }

    private TensorImpl enter(TensorImpl input) {
        return input.autograd.traced != null
                ? input
                : input.open("fuse").standIn(input.dtype, input.layout.shape, new Value(this, input(input)));
    }

    private int input(Term term) {
        int known = term instanceof TensorImpl ? terms.indexOf(term) : -1;
        if (known < 0) {
            terms.add(term instanceof TensorImpl tensor ? tensor.retain() : term);
            writes.add(term instanceof TensorImpl tensor ? tensor.buffer.writes() : 0);
        }
        lines.add(new FusedFunction.Input(known < 0 ? terms.size() - 1 : known));
        return lines.size() - 1;
    }

    private TensorImpl compute(TensorImpl standIn, int last) {
        FusedFunction program = FusedFunction.of(lines.subList(0, last + 1), standIn.dtype);
        program.inputs.forEach(term -> check(term, program.compute));
        Term[] used = program.inputs.stream().map(terms::get).toArray(Term[]::new);
        TensorImpl result = Kernels.map(
                "fuse",
                program.formula,
                program.compute,
                standIn.blank("fuse", standIn.dtype, standIn.layout.shape),
                used);
        for (int k = 0; k < used.length && result.dtype.isFloatingPoint(); k++) {
            if (Autograd.tracks(used[k])) {
                TensorImpl input = (TensorImpl) used[k];
                program.partial(k).ifPresent(partial -> partial.link("fuse", result, program.compute, input, used));
            }
        }
        return result;
    }

    private void check(int term, ScalarType compute) {
        if (terms.get(term) instanceof TensorImpl tensor && tensor.buffer.writes() != writes.get(term)) {
            throw new IllegalStateException(
                    "fuse: the function changes a tensor in place that it also reads, and the loop runs only afterwards; change it outside the function");
        } else if (exact.get(term) && compute.isFloatingPoint() && !fitsDouble(terms.get(term))) {
            throw new IllegalArgumentException(
                    "fuse: an INT64 value is 2^53 or more in size, which a loop that also computes in floats would round; move its op out of the function");
        }
    }

    private static boolean fitsDouble(Term term) {
        long limit = ScalarType.FLOAT64.highest;
        return switch (term) {
            case Literal number -> Math.abs(number.value()) < (double) limit;
            case TensorImpl tensor ->
                tensor.dtype != ScalarType.INT64
                        || tensor.layout.count == 0
                        || !tensor.device.hasElements()
                        || (Reduction.MAX.whole(tensor) < limit && Reduction.MIN.whole(tensor) > -limit);
        };
    }
}
