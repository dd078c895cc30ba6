package dev.tensorrepl.tensor;

import static dev.tensorrepl.tensor.backend.Expr.Input.X;
import static dev.tensorrepl.tensor.backend.Expr.Input.Y;
import static dev.tensorrepl.tensor.backend.Expr.Input.Z;
import static dev.tensorrepl.tensor.core.TensorImpl.unwrap;

import dev.tensorrepl.tensor.backend.Formula;
import dev.tensorrepl.tensor.core.Kernels;
import dev.tensorrepl.tensor.core.Literal;
import dev.tensorrepl.tensor.core.Scratch;
import dev.tensorrepl.tensor.core.TensorImpl;
import dev.tensorrepl.tensor.core.Term;
import java.util.List;
import java.util.stream.Stream;

/** One of the built-in optimizers. Your own extends {@link AbstractOptimizer}. */
public abstract sealed class Optimizer extends AbstractOptimizer permits SGD, Adam {
    static final Formula ADD_SCALED = new Formula(X.plus(Y.times(Z)));

    Optimizer(List<Tensor> parameters, double learningRate) {
        super(parameters, learningRate);
    }

    /** The gradient plus a share of the parameter. */
    static TensorImpl decayed(Tensor grad, Tensor parameter, double decay, Scratch scratch) {
        TensorImpl plain = unwrap(grad);
        return decay == 0
                ? plain
                : scratch.add(Kernels.like("step", plain, ADD_SCALED, plain, unwrap(parameter), Literal.of(decay)));
    }

    /** Writes a formula of a tensor and further terms over that tensor. */
    static void change(Tensor target, Formula formula, Term... more) {
        TensorImpl values = unwrap(target);
        Kernels.map(
                "step",
                formula,
                values.dtype,
                values,
                Stream.concat(Stream.of(values), Stream.of(more)).toArray(Term[]::new));
    }
}
