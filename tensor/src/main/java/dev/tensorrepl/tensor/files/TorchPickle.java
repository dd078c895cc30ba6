package dev.tensorrepl.tensor.files;

import dev.tensorrepl.common.pickle.Builder;
import dev.tensorrepl.common.pickle.Unpickler;
import dev.tensorrepl.tensor.core.Layout;
import dev.tensorrepl.tensor.files.io.Encoding;
import dev.tensorrepl.tensor.files.io.Refusal;
import dev.tensorrepl.tensor.files.io.StoredArray;
import java.io.IOException;
import java.math.BigInteger;
import java.nio.ByteOrder;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/** Reads the pickle of a {@code torch.save} as tensors by name. It knows PyTorch's few names, and runs nothing. */
final class TorchPickle implements Builder {
    private static final int MAX_NAME = 1_000;
    private static final String ORDERED_DICT = "collections.OrderedDict";
    private static final String SIZE = "torch.Size";
    private static final Pattern KNOWN = Pattern.compile(
            "collections\\.OrderedDict|torch\\.Size|torch\\._utils\\._rebuild_(tensor(_v2)?|parameter(_with_state)?)");
    private static final Map<String, Encoding> STORAGES = Map.of(
            "Bool",
            Encoding.BOOL,
            "Byte",
            Encoding.U8,
            "Char",
            Encoding.I8,
            "Short",
            Encoding.I16,
            "Int",
            Encoding.I32,
            "Long",
            Encoding.I64,
            "Half",
            Encoding.F16,
            "BFloat16",
            Encoding.BF16,
            "Float",
            Encoding.F32,
            "Double",
            Encoding.F64);

    private record Global(String name) {}

    /** The elements of one member of the archive. */
    record Storage(String key, Encoding encoding, long count) {}

    record View(Storage storage, Layout layout) {}

    private TorchPickle() {}

    /** Each value is a {@link View}, a number or a boolean. A tensor that is alone has the empty name. */
    static Map<String, Object> read(Unpickler.Source source) throws IOException {
        Map<String, Object> named = new LinkedHashMap<>();
        flatten("", Unpickler.read(source, new TorchPickle()), named);
        return named;
    }

    @Override
    public Object global(String name) {
        Encoding encoding = STORAGES.get(name.replaceFirst("^torch\\.(\\w+)Storage$|.*", "$1"));
        if (encoding == null && !KNOWN.matcher(name).matches()) {
            throw new Refusal(
                    "it holds " + Refusal.quote(name)
                            + ", and only dense tensors of our dtypes, in plain containers, are read; nothing in it was run. In Python, save torch.save(model.state_dict(), path)");
        }
        return encoding != null ? encoding : new Global(name);
    }

    @Override
    public Object call(Object function, List<?> arguments) {
        String name = function instanceof Global global ? global.name : "";
        if (name.equals(ORDERED_DICT) && arguments.isEmpty()) {
            return Special.NEW_DICT;
        } else if (!arguments.isEmpty()
                && (name.contains("parameter") ? arguments.getFirst() instanceof View : name.equals(SIZE))) {
            return arguments.getFirst();
        } else if (name.contains("_tensor")
                && arguments.size() >= 4
                && arguments.get(0) instanceof Storage storage
                && arguments.get(1) instanceof Long offset) {
            if (arguments.size() > 6 && arguments.get(6) instanceof Map<?, ?> flags && flags.containsValue(true)) {
                throw new Refusal("a tensor is a negated view; save tensor.resolve_neg()");
            }
            return view(storage, offset, numbers(arguments.get(2)), numbers(arguments.get(3)));
        }
        throw Refusal.damaged("a tensor's record is not as torch.save writes it");
    }

    /** Its device does not matter. */
    @Override
    public Object persistent(Object id) {
        if (id instanceof List<?> parts
                && parts.size() == 5
                && parts.get(1) instanceof Encoding encoding
                && parts.get(2) instanceof String key
                && parts.get(4) instanceof Long count) {
            return new Storage(key, encoding, count);
        }
        throw Refusal.damaged("a storage's record is not as torch.save writes it");
    }

    private static View view(Storage storage, long offset, List<Long> shape, List<Long> strides) {
        long count = new StoredArray(storage.encoding, shape, ByteOrder.nativeOrder(), false).bytes();
        boolean inside = shape.size() == strides.size()
                && offset >= 0
                && strides.stream().allMatch(stride -> stride >= 0);
        BigInteger last = BigInteger.valueOf(offset);
        for (int dim = 0; inside && dim < shape.size(); dim++) {
            last = last.add(BigInteger.valueOf(shape.get(dim) - 1).multiply(BigInteger.valueOf(strides.get(dim))));
        }
        if (!inside || (count > 0 && last.compareTo(BigInteger.valueOf(storage.count)) >= 0)) {
            throw Refusal.damaged("a tensor reaches outside its storage");
        }
        long[] sizes = shape.stream().mapToLong(Long::longValue).toArray();
        return new View(
                storage,
                count == 0
                        ? Layout.dense("loadAll", sizes)
                        : new Layout(
                                sizes,
                                IntStream.range(0, sizes.length)
                                        .mapToLong(dim -> sizes[dim] == 1 ? 1 : strides.get(dim))
                                        .toArray(),
                                offset));
    }

    private static List<Long> numbers(Object value) {
        if (value instanceof List<?> items && items.stream().allMatch(Long.class::isInstance)) {
            return items.stream().map(Long.class::cast).toList();
        }
        throw Refusal.damaged("a tensor's shape is not whole numbers");
    }

    /** Text and None are left out. */
    private static void flatten(String name, Object value, Map<String, Object> named) {
        if (name.length() > MAX_NAME) {
            throw new Refusal("a name is longer than the limit of " + MAX_NAME + " characters");
        }
        String prefix = name.isEmpty() ? "" : name + ".";
        if (value instanceof Map<?, ?> dict) {
            dict.forEach((key, member) ->
                    flatten(prefix + (key instanceof String || key instanceof Long ? key : "?"), member, named));
        } else if (value instanceof List<?> items) {
            IntStream.range(0, items.size()).forEach(i -> flatten(prefix + i, items.get(i), named));
        } else if ((value instanceof View
                        || value instanceof Long
                        || value instanceof Double
                        || value instanceof Boolean)
                && named.put(name, value) != null) {
            throw new Refusal("two values have this name once their keys are joined; save them under different ones")
                    .of(name);
        }
    }
}
