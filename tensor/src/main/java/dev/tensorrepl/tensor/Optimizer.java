package dev.tensorrepl.tensor;

import dev.tensorrepl.tensor.backend.Formula;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** Updates parameters in place from their gradients. Its state is tensors like any other, which the reports show. */
public abstract sealed class Optimizer permits SGD, Adam {
    final List<Tensor> parameters;
    private double learningRate;

    Optimizer(List<Tensor> parameters, double learningRate) {
        String name = getClass().getSimpleName();
        if (parameters.isEmpty()) {
            throw new IllegalArgumentException(name + ": there are no parameters");
        }
        Set<Tensor> seen = new HashSet<>();
        for (Tensor parameter : parameters) {
            if (Autograd.leaf(Tensor.argument(name, parameter)) == null) {
                throw new IllegalArgumentException(name + ": parameter " + seen.size() + ", " + parameter.dtype
                        + parameter.layout + ", collects no gradient; make requiresGrad_() the last call on it");
            }
            if (!seen.add(parameter)) {
                throw new IllegalArgumentException(name + ": parameter " + seen.size() + " is given twice");
            }
        }
        this.parameters = List.copyOf(parameters);
        this.learningRate = setting("learning rate", learningRate, Double.POSITIVE_INFINITY);
    }

    /** Updates each parameter that has a gradient. */
    public final void step() {
        for (int i = 0; i < parameters.size(); i++) {
            Tensor grad = parameters.get(i).grad();
            if (grad != null) {
                Tensor values = parameters.get(i).detach();
                Copies.requireWritable("step", values);
                values.buffer.countWrite();
                update(i, values, grad);
            }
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

    abstract void update(int index, Tensor parameter, Tensor grad);

    final double setting(String name, double value, double bound) {
        if (!(value >= 0 && value < bound)) {
            throw new IllegalArgumentException(getClass().getSimpleName() + ": the " + name + " must be 0 or more"
                    + (Double.isFinite(bound) ? " and under " + bound : "") + ", not " + value);
        }
        return value;
    }

    /** Writes a formula of a tensor and further terms over that tensor. */
    static void change(Tensor target, Formula formula, Term... more) {
        Kernels.map(
                "step",
                formula,
                target.dtype,
                target,
                Stream.concat(Stream.of(target), Stream.of(more)).toArray(Term[]::new));
    }
}
