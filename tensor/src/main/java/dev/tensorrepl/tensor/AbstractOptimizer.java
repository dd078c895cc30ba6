package dev.tensorrepl.tensor;

import dev.tensorrepl.memory.context.Role;
import dev.tensorrepl.tensor.core.Activity;
import dev.tensorrepl.tensor.core.Autograd;
import dev.tensorrepl.tensor.core.Copies;
import dev.tensorrepl.tensor.core.OpScope;
import dev.tensorrepl.tensor.core.TensorImpl;
import dev.tensorrepl.tensor.counting.Calls;
import java.lang.invoke.MethodType;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Function;

/**
 * Updates parameters in place from their gradients. To write an optimizer, extend this and implement {@link #update}.
 * Its state is tensors like any other, which the reports show.
 */
public abstract class AbstractOptimizer {
    private static final String UPDATE = "update"
            + MethodType.methodType(void.class, int.class, Tensor.class, Tensor.class)
                    .descriptorString();

    final List<Tensor> parameters;
    private double learningRate;

    /** Takes tensors that were marked with {@code requiresGrad_()}. Those that are frozen are passed over while they are. */
    protected AbstractOptimizer(List<Tensor> parameters, double learningRate) {
        String name = getClass().getSimpleName();
        if (parameters.isEmpty()) {
            throw new IllegalArgumentException(name + ": there are no parameters");
        }
        Set<Object> seen = new HashSet<>();
        for (Tensor parameter : parameters) {
            TensorImpl impl = TensorImpl.argument(name, TensorImpl.unwrap(parameter));
            if (impl.requiresGrad() ? Autograd.leaf(impl) == null : !impl.isParameter) {
                throw new IllegalArgumentException(name + ": parameter " + seen.size() + ", " + impl.dtype + impl.layout
                        + ", collects no gradient; make requiresGrad_() the last call on it");
            }
            if (!seen.add(impl.identity())) {
                throw new IllegalArgumentException(name + ": parameter " + seen.size() + " is given twice");
            }
        }
        if (parameters.stream().noneMatch(Tensor::requiresGrad)) {
            throw new IllegalArgumentException(name + ": all the parameters are frozen; call requiresGrad_() on some");
        }
        this.parameters = List.copyOf(parameters);
        this.learningRate = setting("learning rate", learningRate, Double.POSITIVE_INFINITY);
    }

    /** Updates each parameter that has a gradient. */
    public final void step() {
        if (parameters.stream()
                .map(TensorImpl::unwrap)
                .anyMatch(parameter ->
                        parameter.autograd.replaced && parameter.requiresGrad() && Autograd.grad(parameter) == null)) {
            throw new IllegalStateException(
                    "step: the model's to(), or its loadStateDict() on meta, has replaced these parameters; make the optimizer after it");
        }
        boolean borrows = this instanceof Optimizer || Calls.lends(Calls.modeOf(getClass(), UPDATE));
        Function<TensorImpl, Tensor> give = borrows ? Tensor::lend : Tensor::wrap;
        for (int i = 0; i < parameters.size(); i++) {
            int index = i;
            OpScope.run(() -> {
                TensorImpl parameter = TensorImpl.unwrap(parameters.get(index));
                TensorImpl grad = Autograd.grad(parameter);
                if (grad != null) {
                    TensorImpl values = parameter.detach();
                    Copies.requireWritable("step", values);
                    values.buffer.countWrite();
                    Activity.with(Role.OPTIMIZER, () -> {
                        update(index, give.apply(values), give.apply(grad));
                        return this;
                    });
                }
            });
        }
    }

    /** Drops each parameter's gradient. */
    public final void zeroGrad() {
        parameters.forEach(Tensor::zeroGrad);
    }

    /** The size of the steps. */
    public final double learningRate() {
        return learningRate;
    }

    /** Changes the size of the steps that follow. */
    public final void setLearningRate(double learningRate) {
        this.learningRate = setting("learning rate", learningRate, Double.POSITIVE_INFINITY);
    }

    @Override
    public final String toString() {
        return getClass().getSimpleName() + "(parameters=" + parameters.size() + ", learningRate=" + learningRate + ")";
    }

    /**
     * Changes one parameter in place, as with {@code parameter.sub_(grad.mul(learningRate()))}.
     *
     * @param index its position in the list, under which to keep its state
     * @param parameter its elements, detached, so that nothing done with them is recorded
     */
    protected abstract void update(int index, Tensor parameter, Tensor grad);

    final double setting(String name, double value, double bound) {
        if (!(value >= 0 && value < bound)) {
            throw new IllegalArgumentException(getClass().getSimpleName() + ": the " + name + " must be 0 or more"
                    + (Double.isFinite(bound) ? " and under " + bound : "") + ", not " + value);
        }
        return value;
    }
}
