package dev.tensorrepl.magics.fit;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.report.fit.PeakRemedy;
import dev.tensorrepl.tensor.AbstractOptimizer;
import dev.tensorrepl.tensor.Adam;
import dev.tensorrepl.tensor.AdamW;
import dev.tensorrepl.tensor.Tensor;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** The memory that training a model needs with any batch: its parameters, their gradients and the optimizer's state. */
record Floor(Workload workload, List<Tensor> parameters, boolean trains) {
    /** A remedy leaves at least this share of the limit for activations. */
    private static final double ROOM = 0.2;

    static Floor of(Workload workload, String device, boolean trains) {
        return new Floor(
                workload,
                workload.parameters().stream()
                        .filter(parameter -> parameter.device().toString().equals(device))
                        .toList(),
                trains);
    }

    /** It leaves out the state of an optimizer other than Adam, which is not known before a step. */
    long bytes() {
        return weights() + gradients() + state();
    }

    long gradients() {
        return trained().mapToLong(Tensor::nbytes).sum();
    }

    /** Says that no batch fits. */
    String verdict(long limit) {
        return "No batch fits: the model needs " + Bytes.format(bytes()) + " of the " + Bytes.format(limit)
                + " before any activations, for parameters (" + Bytes.format(weights()) + ")"
                + (state() > 0 ? ", " : " and ") + "gradients (" + Bytes.format(gradients()) + ")"
                + (state() > 0 ? " and the optimizer (" + Bytes.format(state()) + ")." : ".");
    }

    /** Those that leave room for a batch. */
    List<PeakRemedy> remedies(long limit) {
        long most = (long) ((double) limit * (1 - ROOM));
        List<PeakRemedy> remedies = new ArrayList<>();
        Optional<String> model =
                workload.models.size() == 1 ? workload.models.keySet().stream().findFirst() : Optional.empty();
        if (state() > 0 && bytes() - state() <= most) {
            remedies.add(remedy(
                    model.map(name -> newOptimizer("SGD", name)),
                    "an optimizer with no state, which may need another rate",
                    bytes() - state()));
        }
        long frozen = bytes();
        int count = 0;
        for (; count < parameters.size() - 1 && frozen > most; count++) {
            Tensor parameter = parameters.get(count);
            frozen -= parameter.requiresGrad() ? parameter.nbytes() + stateOf(parameter) : 0;
        }
        if (frozen <= most) {
            String freeze = ".parameters().subList(0, " + count + ").forEach(p -> p.requiresGrad_(false)); ";
            String optimizer =
                    optimizer().map(own -> own.getClass().getSimpleName()).orElse("");
            remedies.add(remedy(
                    model.map(name -> (name + ".zeroGrad(); " + name + freeze
                                    + (state() > 0 ? newOptimizer(optimizer, name) : ""))
                            .strip()),
                    "train only the last " + (parameters.size() - count) + " of " + parameters.size() + " parameters"
                            + (state() > 0 ? ", with the optimizer's usual settings" : ""),
                    frozen));
        }
        long halved = state()
                + Stream.concat(parameters.stream(), trained())
                        .mapToLong(parameter -> Math.min(parameter.nbytes(), 2 * parameter.numel()))
                        .sum();
        if (halved <= most) {
            remedies.add(remedy(Optional.empty(), "build the model and its inputs in BFLOAT16", halved));
        }
        return remedies;
    }

    private PeakRemedy remedy(Optional<String> code, String advice, long floor) {
        return new PeakRemedy(
                code.orElse(null),
                advice + ": needs " + Bytes.format(floor) + ", and a batch that fits the rest",
                null);
    }

    private String newOptimizer(String type, String model) {
        return "var " + workload.optimizer().orElseThrow().name() + " = new " + type + "(" + model + ".parameters(), "
                + optimizer().orElseThrow().learningRate() + ");";
    }

    private Optional<AbstractOptimizer> optimizer() {
        return workload.optimizer().map(variable -> (AbstractOptimizer) variable.peek());
    }

    private long weights() {
        return parameters.stream().mapToLong(Tensor::nbytes).sum();
    }

    private long state() {
        return isAdam() ? trained().mapToLong(Floor::stateOfAdam).sum() : 0;
    }

    private long stateOf(Tensor parameter) {
        return isAdam() ? stateOfAdam(parameter) : 0;
    }

    private boolean isAdam() {
        return optimizer()
                .filter(own -> own instanceof Adam || own instanceof AdamW)
                .isPresent();
    }

    private static long stateOfAdam(Tensor parameter) {
        return 2 * Math.max(parameter.nbytes(), Float.BYTES * parameter.numel());
    }

    private Stream<Tensor> trained() {
        return parameters.stream().filter(parameter -> trains && parameter.requiresGrad());
    }
}
