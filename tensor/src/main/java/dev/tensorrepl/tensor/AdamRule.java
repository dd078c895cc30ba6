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
import java.util.Map;

/** The update of {@link Adam} and {@link AdamW}: three passes in place, with no temporary tensor. */
final class AdamRule {
    static final String BETA1 = "betas.0";
    static final String BETA2 = "betas.1";
    static final String EPSILON = "eps";
    private static final String AMSGRAD = "amsgrad";
    private static final String DECOUPLED = "decoupled_weight_decay";

    private static final Expr U = new Expr.Input(3);
    private static final Expr V = new Expr.Input(4);

    // Of a mean, the gradient and the new share; then the parameter and its decay.
    private static final List<Formula> TOWARD = List.of(toward(Y), toward(Y.squared()));
    private static final List<Formula> TOWARD_DECAYED =
            List.of(toward(Y.plus(U.times(V))), toward(Y.plus(U.times(V)).squared()));

    /** Its inputs are the parameter, the two means, the rate, the second mean's scale, epsilon, and the share that is kept. */
    private static final Formula DESCEND = new Formula(X.times(new Expr.Input(6))
            .minus(U.times(Y).over(Z.apply(Primitive.SQRT).times(V).plus(new Expr.Input(5)))));

    private AdamRule() {}

    static Map<String, Double> defaults(double weightDecay, boolean decoupled) {
        Map<String, Double> settings = ParameterGroup.zeros(AMSGRAD);
        settings.putAll(Map.of(BETA1, 0.9, BETA2, 0.999, EPSILON, 1e-8, DECOUPLED, decoupled ? 1.0 : 0.0));
        settings.put(ParameterGroup.WEIGHT_DECAY, weightDecay);
        return settings;
    }

    static List<String> stateNames(ParameterGroup group) {
        return group.has(AMSGRAD)
                ? List.of("exp_avg", "exp_avg_sq", "max_exp_avg_sq")
                : List.of("exp_avg", "exp_avg_sq");
    }

    static void update(Optimizer optimizer, int index, Tensor parameter, Tensor gradient) {
        Optimizer.State state = optimizer.stateOf(index, parameter);
        ParameterGroup group = optimizer.groupOf(index);
        Tensor grad = group.has(ParameterGroup.MAXIMIZE) ? gradient.neg() : gradient;
        double beta1 = group.get(BETA1);
        double beta2 = group.get(BETA2);
        double rate = optimizer.rateOf(group);
        // A decoupled decay shrinks the parameter, and the other kind is added to the gradient.
        boolean decoupled = optimizer instanceof AdamW || group.has(DECOUPLED);
        double decay = decoupled ? group.get(ParameterGroup.WEIGHT_DECAY) : 0;
        double coupledDecay = decoupled ? 0 : group.get(ParameterGroup.WEIGHT_DECAY);
        for (int k = 0; k < 2; k++) {
            Literal share = Literal.of(1 - (k == 0 ? beta1 : beta2));
            Tensor mean = state.tensors.get(k);
            if (coupledDecay == 0) {
                Optimizer.change(mean, TOWARD.get(k), unwrap(grad), share);
            } else {
                Literal factor = Literal.of(coupledDecay);
                Optimizer.change(mean, TOWARD_DECAYED.get(k), unwrap(grad), share, unwrap(parameter), factor);
            }
        }
        if (group.has(AMSGRAD)) {
            Optimizer.change(state.tensors.getLast(), Formula.MAX, unwrap(state.tensors.get(1)));
        }
        // The means start at 0, and the rate and the scale make up for that.
        double steps = (double) ++state.steps;
        Optimizer.change(
                parameter,
                DESCEND,
                unwrap(state.tensors.get(0)),
                unwrap(state.tensors.getLast()),
                Literal.of(rate / (1 - Math.pow(beta1, steps))),
                Literal.of(1 / Math.sqrt(1 - Math.pow(beta2, steps))),
                Literal.of(group.get(EPSILON)),
                Literal.of(1 - rate * decay));
    }

    private static Formula toward(Expr target) {
        return new Formula(X.plus(target.minus(X).times(Z)));
    }
}
