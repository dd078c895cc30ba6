package dev.tensorrepl.tensor.ops;

import dev.tensorrepl.tensor.backend.Expr;
import dev.tensorrepl.tensor.backend.Fold;
import dev.tensorrepl.tensor.backend.Formula;
import dev.tensorrepl.tensor.backend.ScalarType;
import dev.tensorrepl.tensor.core.Autograd;
import dev.tensorrepl.tensor.core.Axes;
import dev.tensorrepl.tensor.core.GradFunction.Derivative;
import dev.tensorrepl.tensor.core.Kernels;
import dev.tensorrepl.tensor.core.Literal;
import dev.tensorrepl.tensor.core.TensorImpl;
import dev.tensorrepl.tensor.core.Term;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The gradient of an elementwise op for one of its inputs. Only what its formula mentions is saved. */
final class PartialDerivative {
    private static final int RESULT = -1;
    private static final int GRADIENT = -2;

    /** The op's result. */
    static final Expr OUT = new Expr.Input(RESULT);

    /** The result's gradient. */
    static final Expr G = new Expr.Input(GRADIENT);

    /** Null if the gradient passes unchanged. */
    private final @Nullable Formula formula;

    /** Adds the formula up, for an input that was broadcast. Null if it does not use the gradient. */
    private final @Nullable Fold summing;

    /** What each input of the formula stands for. The gradient comes first, since a fold takes its shape from that. */
    private final List<Integer> sources;

    PartialDerivative(Expr expr) {
        this.sources = expr.nodes().stream()
                .flatMap(node -> node instanceof Expr.Input(int index) ? Stream.of(index) : Stream.empty())
                .distinct()
                .sorted(Comparator.comparing(source -> source != GRADIENT))
                .toList();
        this.formula = expr.equals(G)
                ? null
                : new Formula(expr.rewrite(
                        node -> node instanceof Expr.Input(int index) ? new Expr.Input(sources.indexOf(index)) : node));
        this.summing = sources.contains(GRADIENT)
                ? Reduction.summing(expr.rewrite(node ->
                        node instanceof Expr.Input(int index) ? new Expr.Input(sources.indexOf(index) + 1) : node))
                : null;
    }

    boolean reads(int input) {
        return sources.contains(input);
    }

    /** @param compute what the result was computed in */
    void link(String op, TensorImpl result, ScalarType compute, TensorImpl input, Term[] inputs) {
        ScalarType dtype = compute == result.dtype.arithmetic() ? result.dtype : compute;
        Formula formula = this.formula;
        if (formula == null) {
            Autograd.link(op, result, input, Autograd.SAME);
            return;
        }
        List<TensorImpl> saved = new ArrayList<>(2);
        @Nullable Literal[] numbers = new @Nullable Literal[sources.size()];
        for (int k = 0; k < numbers.length; k++) {
            int source = sources.get(k);
            if (source != GRADIENT) {
                switch (source == RESULT ? result : inputs[source]) {
                    case TensorImpl tensor -> saved.add(tensor);
                    case Literal number -> numbers[k] = number;
                }
            }
        }
        Fold fold = input.layout.count < result.layout.count ? summing : null;
        long[] shape = input.layout.shape;
        Derivative derivative = (grad, kept) -> {
            Term[] terms = terms(grad, kept, numbers);
            return fold != null
                    ? Kernels.sum(op, fold, dtype, Axes.broadcast(shape, grad.layout.shape), terms)
                    : Kernels.map(op, formula, compute, grad.blank(op, dtype, grad.layout.shape), terms);
        };
        Autograd.link(op, result, input, derivative, saved.toArray(TensorImpl[]::new));
    }

    private Term[] terms(TensorImpl grad, TensorImpl[] saved, @Nullable Literal[] numbers) {
        Term[] terms = new Term[numbers.length];
        for (int k = 0, next = 0; k < terms.length; k++) {
            Literal number = numbers[k];
            terms[k] = number != null ? number : sources.get(k) == GRADIENT ? grad : saved[next++];
        }
        return terms;
    }
}
