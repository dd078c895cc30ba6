package dev.tensorrepl.tensor;

import static dev.tensorrepl.tensor.core.TensorImpl.unwrap;
import static java.util.stream.Collectors.toSet;

import dev.tensorrepl.common.Words;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.IntStream;

/** Reads an optimizer's groups from a state dict, and finds which state is which parameter's. */
final class SavedOptimizer {
    private static final String GROUPS = "param_groups.";

    /** Older versions of PyTorch lack these. */
    private static final Set<String> OPTIONAL = Set.of(ParameterGroup.MAXIMIZE, "decoupled_weight_decay");

    final List<ParameterGroup> groups = new ArrayList<>();

    /** The keys that the groups must have or may have, each for a scalar. */
    final Map<String, long[]> settingKeys = new LinkedHashMap<>();

    /** The prefix of each parameter's keys, such as {@code state.3.}, by its position. A parameter that has had no step has none. */
    final Map<Integer, String> statePrefixes = new TreeMap<>();

    private final Map<String, Tensor> dict;

    SavedOptimizer(Optimizer optimizer, List<ParameterGroup> own, Map<String, Tensor> dict) {
        this.dict = dict;
        dict.keySet().stream().filter(key -> key.startsWith(GROUPS)).forEach(key -> settingKeys.put(key, new long[0]));
        List<Tensor> parameters = optimizer.parameters;
        Map<Long, Integer> positions = new HashMap<>();
        if (settingKeys.keySet().stream().noneMatch(key -> key.contains(".params."))) {
            // Format 1 has only the rate, and numbers only the parameters that are not frozen.
            own.forEach(group -> groups.add(new ParameterGroup(group.settings, group.size)));
            groups.getFirst()
                    .settings
                    .put(ParameterGroup.RATE, number(prefix(0) + ParameterGroup.RATE, optimizer.learningRate()));
            IntStream.range(0, parameters.size())
                    .filter(index -> parameters.get(index).requiresGrad())
                    .forEach(index -> positions.put((long) positions.size(), index));
        } else {
            while (hasAny(prefix(groups.size()))) {
                groups.add(read(prefix(groups.size()), own.getFirst(), positions));
            }
            if (positions.size() != parameters.size()) {
                throw new IllegalArgumentException("loadStateDict: this state is for "
                        + Words.count(positions.size(), "parameter") + ", but "
                        + optimizer.getClass().getSimpleName() + " has " + parameters.size() + ", and is unchanged");
            }
        }
        Set<String> prefixes = dict.keySet().stream()
                .map(key -> key.substring(0, key.lastIndexOf('.') + 1))
                .collect(toSet());
        positions.forEach((id, index) -> {
            if (prefixes.contains("state." + id + ".")) {
                statePrefixes.put(index, "state." + id + ".");
            }
        });
    }

    static String prefix(int group) {
        return GROUPS + group + ".";
    }

    /** A key that is missing or misshapen is reported with all others. A rehearsal on {@code meta} has no values. */
    double number(String key, double otherwise) {
        Tensor value = dict.get(key);
        return value != null && value.numel() == 1 && unwrap(value).device.hasElements() ? value.item() : otherwise;
    }

    private boolean hasAny(String prefix) {
        return settingKeys.keySet().stream().anyMatch(key -> key.startsWith(prefix));
    }

    private ParameterGroup read(String prefix, ParameterGroup own, Map<Long, Integer> positions) {
        Map<String, Double> settings = new HashMap<>();
        own.settings.forEach((name, value) -> {
            settings.put(name, number(prefix + name, value));
            if (!OPTIONAL.contains(name)) {
                settingKeys.put(prefix + name, new long[0]);
            }
        });
        int size = 0;
        for (; dict.containsKey(prefix + "params." + size); size++) {
            positions.put((long) number(prefix + "params." + size, positions.size()), positions.size());
        }
        return new ParameterGroup(settings, size);
    }
}
