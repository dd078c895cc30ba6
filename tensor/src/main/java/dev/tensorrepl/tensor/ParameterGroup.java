package dev.tensorrepl.tensor;

import static java.util.Objects.requireNonNull;

import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/** The settings of some of an optimizer's parameters, by PyTorch's names. A flag is 0 or 1. */
final class ParameterGroup {
    static final String RATE = "lr";
    static final String WEIGHT_DECAY = "weight_decay";
    static final String MAXIMIZE = "maximize";
    static final Set<String> FLAGS = Set.of(MAXIMIZE, "nesterov", "amsgrad", "decoupled_weight_decay");

    final Map<String, Double> settings;

    /** How many parameters it has. They follow those of the group before. */
    final int size;

    ParameterGroup(Map<String, Double> settings, int size) {
        this.settings = new TreeMap<>(settings);
        this.size = size;
    }

    double get(String name) {
        return requireNonNull(settings.get(name));
    }

    boolean has(String flag) {
        return get(flag) != 0;
    }
}
