package dev.tensorrepl.tensor.files;

import static dev.tensorrepl.tensor.files.TorchPickle.itemsOf;
import static dev.tensorrepl.tensor.files.TorchPickle.nameOf;
import static java.util.stream.Collectors.joining;

import dev.tensorrepl.common.pickle.Builder;
import dev.tensorrepl.common.pickle.Instance;
import dev.tensorrepl.common.pickle.Unpickler;
import dev.tensorrepl.tensor.files.io.FileException;
import dev.tensorrepl.tensor.files.io.LoadMonitor;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** What a {@code torch.save} holds, under its keys joined with dots: values to load, and all that is passed over. */
final class TorchContents {
    static final String TEXT = "text";

    private static final int MAX_NAME = 1_000;
    private static final int MAX_DEPTH = 200;
    private static final int MAX_SHOWN_BITS = 256;
    private static final Set<String> PLAIN_CONTAINERS =
            Set.of("dict", "list", "collections.OrderedDict", "collections.defaultdict", "collections.deque");

    /** A value that is not loaded, and a noun for what it is. */
    record PassedOver(String name, String kind) {}

    /** Each is a {@link TorchTensor}, a number or a boolean. One that is alone in its file has the empty name. */
    final Map<String, Object> values = new LinkedHashMap<>();

    /** The names that several values have. */
    final Set<String> ambiguous = new HashSet<>();

    final List<PassedOver> passedOver = new ArrayList<>();

    private final Set<Object> enclosing = Collections.newSetFromMap(new IdentityHashMap<>());
    private long valuesLeft;

    TorchContents(Unpickler.Result pickle) {
        valuesLeft = pickle.maxValues();
        add("", pickle.value());
    }

    private void add(String name, Object value) {
        LoadMonitor.stopIfInterrupted();
        if (name.length() > MAX_NAME) {
            throw new FileException("a name is longer than the limit of " + MAX_NAME + " characters");
        } else if (--valuesLeft < 0 || enclosing.size() > MAX_DEPTH) {
            throw new FileException("its containers are nested or shared past the limits of a pickle");
        } else if (!enclosing.add(value)) {
            passOver(name, "a container inside itself");
            return;
        }
        switch (value) {
            case TorchTensor _, Long _, Double _, Boolean _ -> {
                if (values.put(name, value) != null) {
                    ambiguous.add(name);
                }
            }
            case List<?> tuple -> addItems(name, tuple);
            case Instance object -> addObject(name, nameOf(object), object.arguments, object);
            case BigInteger number -> passOver(name, "an integer that INT64 cannot hold, " + digitsOf(number));
            case TorchStorage _ -> passOver(name, "a storage");
            case String _ -> passOver(name, TEXT);
            case byte[] _ -> passOver(name, "bytes");
            case Builder.Special _ -> {}
            default -> passOver(name, nameOf(value));
        }
        enclosing.remove(value);
    }

    private void addObject(String name, String function, List<?> arguments, Instance object) {
        List<?> state = itemsOf(object.state);
        if (function.matches("torch\\._?tensor\\._rebuild_from_type(_v2)?") && arguments.size() == 4) {
            // A subclass, or a tensor with attributes: the call that makes the tensor, with the class and those around
            // it.
            addMade(name, nameOf(arguments.get(0)), itemsOf(arguments.get(2)));
            passOverAttributes(name, arguments.get(3));
        } else if (function.matches("torch\\.(cuda\\.)?\\w+Tensor") && state.size() == 4) {
            // Early versions of PyTorch made an empty tensor or parameter, and then set its state.
            addTensor(name, state);
        } else if (function.matches("torch\\.(nn\\.parameter\\.Parameter|autograd\\.variable\\.Variable)")
                && state.size() == 5) {
            add(name, state.getFirst());
        } else if (PLAIN_CONTAINERS.contains(function)) {
            addMembers(name, object);
            // Python 2 gave an OrderedDict its pairs as an argument, as it gave a deque its items.
            List<?> given = arguments.isEmpty() ? List.of() : itemsOf(arguments.getFirst());
            if (function.endsWith("OrderedDict")) {
                given.forEach(pair -> addEntries(name, itemsOf(pair)));
            } else {
                addItems(name, given);
            }
        } else if (!function.equals("set") && object.entries.size() + object.items.size() > 0) {
            addMembers(name, object);
            passOverAttributes(name, arguments);
        } else {
            addMade(name, function, arguments);
        }
    }

    private void addMade(String name, String function, List<?> arguments) {
        String rebuilt =
                function.startsWith("torch._utils._rebuild_") ? function.substring("torch._utils.".length()) : "";
        if (rebuilt.matches("_rebuild_tensor(_v[23])?")) {
            addTensor(name, arguments);
        } else if (!arguments.isEmpty()
                && (rebuilt.matches("_rebuild_(parameter(_with_state)?|device_tensor_from_cpu_tensor)")
                        || function.matches("torch\\.(Size|nn\\.parameter\\.Parameter)"))) {
            add(name, arguments.getFirst());
            passOverAttributes(name, rebuilt.endsWith("with_state") ? arguments.getLast() : List.of());
        } else {
            passOver(name, kindMadeBy(function));
        }
    }

    private void addTensor(String name, List<?> arguments) {
        TorchTensor.of(arguments)
                .ifPresentOrElse(
                        tensor -> add(name, tensor),
                        () -> passOver(name, "a tensor of " + TorchTensor.dtypeOf(arguments)));
    }

    private void addMembers(String name, Instance container) {
        addItems(name, container.items);
        addEntries(name, container.entries);
        passOverAttributes(name, container.state);
    }

    private void addItems(String name, List<?> items) {
        for (int i = 0; i < items.size(); i++) {
            add(join(name, Integer.toString(i)), items.get(i));
        }
    }

    private void addEntries(String name, List<?> entries) {
        for (int i = 0; i + 1 < entries.size(); i += 2) {
            add(join(name, keyOf(entries.get(i), i / 2)), entries.get(i + 1));
        }
    }

    /** A state dict's {@code _metadata} has only the versions of its layers. */
    private void passOverAttributes(String name, Object state) {
        List<?> members = state instanceof Instance dict ? dict.entries : itemsOf(state);
        if (!members.isEmpty() && !(members.size() == 2 && "_metadata".equals(members.getFirst()))) {
            passOver(name, "only the Python attributes");
        }
    }

    private void passOver(String name, String kind) {
        passedOver.add(new PassedOver(name, kind));
    }

    /** Some values are pickled as the call of a function whose name says little. */
    private static String kindMadeBy(String function) {
        return switch (function.substring(function.lastIndexOf('.') + 1)) {
            case "" -> "an object";
            case "str" -> TEXT;
            case "encode" -> "bytes";
            case "scalar" -> "a NumPy scalar";
            case "_reconstruct", "_frombuffer" -> "a NumPy array";
            case "_rebuild_qtensor" -> "a quantized tensor";
            case "_rebuild_sparse_tensor" -> "a sparse tensor";
            case "_rebuild_meta_tensor_no_storage" -> "a tensor on meta, which has no values";
            default -> function;
        };
    }

    /** A key that is an object has no text, so its position in the dict stands for it. */
    private static String keyOf(Object key, int position) {
        return switch (key) {
            case String _, Long _, Double _ -> key.toString();
            case BigInteger number -> digitsOf(number);
            case Boolean truth -> truth ? "True" : "False";
            case Builder.Special _ -> "None";
            case List<?> tuple
            when tuple.size() <= MAX_NAME && tuple.stream().noneMatch(List.class::isInstance) ->
                tuple.stream().map(part -> keyOf(part, position)).collect(joining("."));
            default -> "?" + position;
        };
    }

    private static String digitsOf(BigInteger number) {
        return number.bitLength() <= MAX_SHOWN_BITS ? number.toString() : "of " + number.bitLength() + " bits";
    }

    private static String join(String name, String key) {
        return name.isEmpty() ? key : name + "." + key;
    }
}
