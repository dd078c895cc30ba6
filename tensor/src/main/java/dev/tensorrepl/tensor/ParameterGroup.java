package dev.tensorrepl.tensor;

import static java.util.Objects.requireNonNull;

import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;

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

    /** Returns the settings that every optimizer has, and the named ones, all as 0. */
    static Map<String, Double> zeros(String... names) {
        Map<String, Double> settings = new TreeMap<>(Map.of(WEIGHT_DECAY, 0.0, MAXIMIZE, 0.0));
        Stream.of(names).forEach(name -> settings.put(name, 0.0));
        return settings;
    }

    double get(String name) {
        return requireNonNull(settings.get(name));
    }

    boolean has(String flag) {
        return get(flag) != 0;
    }
}
