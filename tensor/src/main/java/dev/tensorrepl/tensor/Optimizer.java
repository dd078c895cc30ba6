package dev.tensorrepl.tensor;

import static dev.tensorrepl.tensor.core.TensorImpl.unwrap;
import static java.util.Objects.requireNonNull;

import dev.tensorrepl.memory.context.Role;
import dev.tensorrepl.tensor.backend.Formula;
import dev.tensorrepl.tensor.convert.StateDicts;
import dev.tensorrepl.tensor.core.Activity;
import dev.tensorrepl.tensor.core.Creation;
import dev.tensorrepl.tensor.core.Kernels;
import dev.tensorrepl.tensor.core.TensorImpl;
import dev.tensorrepl.tensor.core.Term;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One of the built-in optimizers. Your own extends {@link AbstractOptimizer}. */
public abstract sealed class Optimizer extends AbstractOptimizer permits SGD, Adam, AdamW {
    private static final String STEP = "step";
    private static final String RATE = "param_groups.0.lr";
    private static final Pattern KEY = Pattern.compile("state\\.(\\d{1,9})\\.(\\w+)");

    /** What PyTorch calls the tensors that it keeps for each parameter. */
    private final List<String> names;

    private final boolean countsSteps;
    final @Nullable State[] states;

    /** What is kept for one parameter. */
    static final class State {
        final List<Tensor> tensors = new ArrayList<>();
        long steps;
    }

    Optimizer(List<Tensor> parameters, double learningRate, List<String> names, boolean countsSteps) {
        super(parameters, learningRate);
        this.names = names;
        this.countsSteps = countsSteps;
        this.states = new @Nullable State[parameters.size()];
    }

    /** The state and the learning rate, for {@code saveAll}, with the keys that {@code loadAll} gives PyTorch's. It is not copied. */
    public final Map<String, Tensor> stateDict() {
        Map<String, Tensor> dict = new LinkedHashMap<>();
        for (int i = 0; i < states.length; i++) {
            State state = states[i];
            if (state != null && countsSteps) {
                dict.put("state." + i + "." + STEP, Tensors.tensor((double) state.steps));
            }
            for (int k = 0; state != null && k < names.size(); k++) {
                dict.put("state." + i + "." + names.get(k), state.tensors.get(k).detach());
            }
        }
        dict.put(RATE, Tensors.tensor(learningRate()));
        return dict;
    }

    /** Copies a state and a learning rate in. If any key is missing, unexpected or misshapen, it lists all and changes nothing. */
    public final void loadStateDict(Map<String, Tensor> dict) {
        SortedSet<Integer> given = new TreeSet<>();
        Map<String, long[]> expected = new LinkedHashMap<>();
        for (String key : dict.keySet()) {
            Matcher parts = KEY.matcher(key);
            if (parts.matches() && Integer.parseInt(parts.group(1)) < states.length) {
                given.add(Integer.parseInt(parts.group(1)));
            } else if (key.startsWith("param_groups.0.")) {
                expected.put(key, new long[0]);
            }
        }
        for (int i : given) {
            names.forEach(name ->
                    expected.put("state." + i + "." + name, parameters.get(i).shape()));
            if (countsSteps) {
                expected.put("state." + i + "." + STEP, new long[0]);
            }
        }
        StateDicts.check(getClass().getSimpleName(), expected, dict, true);
        @Nullable State[] loaded = new @Nullable State[states.length];
        for (int i : given) {
            State state = Activity.with(Role.OPTIMIZER, () -> newState(unwrap(parameters.get(i))));
            loaded[i] = state;
            for (int k = 0; k < names.size(); k++) {
                state.tensors
                        .get(k)
                        .copy_(requireNonNull(dict.get("state." + i + "." + names.get(k)))
                                .detach());
            }
            state.steps = countsSteps
                    ? (long) requireNonNull(dict.get("state." + i + "." + STEP)).item()
                    : 0;
        }
        Optional.ofNullable(dict.get(RATE)).ifPresent(rate -> setLearningRate(rate.item()));
        System.arraycopy(loaded, 0, states, 0, states.length);
    }

    /** Zeros at first. */
    final State stateOf(int index, Tensor parameter) {
        State state = states[index];
        if (state == null) {
            state = newState(unwrap(parameter));
            states[index] = state;
        }
        return state;
    }

    /** Those of Adam are in at least FLOAT32, since small squares vanish in 16 bits. */
    private State newState(TensorImpl parameter) {
        State state = new State();
        names.forEach(_ -> state.tensors.add(Tensor.wrap(Creation.filled(
                STEP,
                parameter,
                countsSteps ? parameter.dtype.arithmetic() : parameter.dtype,
                parameter.layout.shape,
                0))));
        return state;
    }

    /** Writes a formula of a tensor and further terms over that tensor. */
    static void change(Tensor target, Formula formula, Term... more) {
        TensorImpl values = unwrap(target);
        Kernels.map(
                STEP,
                formula,
                values.dtype,
                values,
                Stream.concat(Stream.of(values), Stream.of(more)).toArray(Term[]::new));
    }
}
