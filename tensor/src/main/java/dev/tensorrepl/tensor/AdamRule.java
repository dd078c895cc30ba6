package dev.tensorrepl.tensor;

import static dev.tensorrepl.tensor.backend.Expr.Input.X;
import static dev.tensorrepl.tensor.backend.Expr.Input.Y;
import static dev.tensorrepl.tensor.backend.Expr.Input.Z;
import static dev.tensorrepl.tensor.core.TensorImpl.unwrap;

import dev.tensorrepl.tensor.backend.Expr;
import dev.tensorrepl.tensor.backend.Formula;
import dev.tensorrepl.tensor.backend.Primitive;
import dev.tensorrepl.tensor.core.Literal;
import java.util.List;

/** The update of {@link Adam} and {@link AdamW}: three passes in place, with no temporary tensor. */
final class AdamRule {
    static final List<String> STATE = List.of("exp_avg", "exp_avg_sq");

    private static final Expr U = new Expr.Input(3);
    private static final Expr V = new Expr.Input(4);

    // Of a mean, the gradient and the new share; then the parameter and its decay.
    private static final List<Formula> TOWARD = List.of(toward(Y), toward(Y.squared()));
    private static final List<Formula> TOWARD_DECAYED =
            List.of(toward(Y.plus(U.times(V))), toward(Y.plus(U.times(V)).squared()));

    /** Of the parameter, the two means, the rate, the second mean's scale, epsilon, and the share that is kept. */
    private static final Formula DESCEND = new Formula(X.times(new Expr.Input(6))
            .minus(U.times(Y).over(Z.apply(Primitive.SQRT).times(V).plus(new Expr.Input(5)))));

    double beta1 = 0.9;
    double beta2 = 0.999;
    double epsilon = 1e-8;

    /** The first decay is added to the gradient, and the second shrinks the parameter. */
    void update(Optimizer.State state, Tensor parameter, Tensor grad, double rate, double coupledDecay, double decay) {
        for (int k = 0; k < 2; k++) {
            Literal share = Literal.of(1 - (k == 0 ? beta1 : beta2));
            if (coupledDecay == 0) {
                Optimizer.change(state.tensors.get(k), TOWARD.get(k), unwrap(grad), share);
            } else {
                Optimizer.change(
                        state.tensors.get(k),
                        TOWARD_DECAYED.get(k),
                        unwrap(grad),
                        share,
                        unwrap(parameter),
                        Literal.of(coupledDecay));
            }
        }
        // The means start at 0, and the rate and the scale make up for that.
        double steps = (double) ++state.steps;
        Optimizer.change(
                parameter,
                DESCEND,
                unwrap(state.tensors.get(0)),
                unwrap(state.tensors.get(1)),
                Literal.of(rate / (1 - Math.pow(beta1, steps))),
                Literal.of(1 / Math.sqrt(1 - Math.pow(beta2, steps))),
                Literal.of(epsilon),
                Literal.of(1 - rate * decay));
    }

    private static Formula toward(Expr target) {
        return new Formula(X.plus(target.minus(X).times(Z)));
    }
}
