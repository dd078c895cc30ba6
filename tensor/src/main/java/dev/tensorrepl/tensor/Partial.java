package dev.tensorrepl.tensor;

import dev.tensorrepl.tensor.backend.Expr;
import dev.tensorrepl.tensor.backend.Formula;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The gradient of an elementwise op for one of its inputs. Only what its formula mentions is saved. */
final class Partial {
    private static final int RESULT = -1;
    private static final int GRADIENT = -2;

    /** The op's result. */
    static final Expr OUT = new Expr.Input(RESULT);

    /** The result's gradient. */
    static final Expr G = new Expr.Input(GRADIENT);

    /** Null if the gradient passes unchanged. */
    private final @Nullable Formula formula;

    /** What each input of the formula stands for. */
    private final List<Integer> sources;

    Partial(Expr expr) {
        this.sources = expr.nodes().stream()
                .flatMap(node -> node instanceof Expr.Input(int index) ? Stream.of(index) : Stream.empty())
                .distinct()
                .toList();
        this.formula = expr.equals(G)
                ? null
                : new Formula(expr.rewrite(
                        node -> node instanceof Expr.Input(int index) ? new Expr.Input(sources.indexOf(index)) : node));
    }

    boolean reads(int input) {
        return sources.contains(input);
    }

    /** @param compute what the result was computed in */
    void link(String op, Tensor result, DType compute, Tensor input, Term[] inputs) {
        DType dtype = compute == result.dtype.arithmetic() ? result.dtype : compute;
        Formula formula = this.formula;
        if (formula == null) {
            Autograd.link(op, result, input, Autograd.SAME);
            return;
        }
        List<Tensor> saved = new ArrayList<>(2);
        @Nullable Literal[] numbers = new @Nullable Literal[sources.size()];
        for (int k = 0; k < numbers.length; k++) {
            int source = sources.get(k);
            if (source != GRADIENT) {
                switch (source == RESULT ? result : inputs[source]) {
                    case Tensor tensor -> saved.add(tensor);
                    case Literal number -> numbers[k] = number;
                }
            }
        }
        Autograd.link(
                op,
                result,
                input,
                (grad, kept) -> Kernels.map(
                        op, formula, compute, grad.blank(op, dtype, grad.layout.shape), terms(grad, kept, numbers)),
                saved.toArray(Tensor[]::new));
    }

    private Term[] terms(Tensor grad, Tensor[] saved, @Nullable Literal[] numbers) {
        Term[] terms = new Term[numbers.length];
        for (int k = 0, next = 0; k < terms.length; k++) {
            Literal number = numbers[k];
            terms[k] = number != null ? number : sources.get(k) == GRADIENT ? grad : saved[next++];
        }
        return terms;
    }
}
