package dev.tensorrepl.tensor.files;

import dev.tensorrepl.common.pickle.Builder;
import dev.tensorrepl.common.pickle.Instance;
import dev.tensorrepl.common.pickle.Unpickler;
import dev.tensorrepl.tensor.files.io.FileException;
import dev.tensorrepl.tensor.files.io.LoadMonitor;
import java.io.IOException;
import java.math.BigInteger;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Reads the pickles of a {@code torch.save} as data. A class or a function is only ever a name here, so nothing runs. */
final class TorchPickle implements Builder {
    record Global(String name) {}

    /** The storages that the pickles have referred to, by key. */
    final Map<String, TorchStorage> storages = new HashMap<>();

    Unpickler.Result read(Unpickler.Source source) {
        try {
            return Unpickler.readFirst(source, this);
        } catch (IOException e) {
            LoadMonitor.stopIfInterrupted();
            throw new FileException("its pickle cannot be read: " + e.getMessage());
        }
    }

    /** The name of a class or a function, or of the one that would make an object. Empty for any other value. */
    static String nameOf(Object value) {
        return (value instanceof Instance instance ? instance.function : value) instanceof Global global
                ? global.name
                : "";
    }

    /** The items of a tuple or a list, and none for any other value. */
    static List<?> itemsOf(Object value) {
        return value instanceof List<?> tuple ? tuple : value instanceof Instance list ? list.items : List.of();
    }

    @Override
    public boolean readsObjects() {
        return true;
    }

    @Override
    public Object largeInteger(BigInteger value) {
        return value;
    }

    @Override
    public Object global(String name) {
        boolean builtin = name.startsWith("builtins.") || name.startsWith("__builtin__.");
        return new Global(builtin ? name.substring(name.indexOf('.') + 1) : name);
    }

    /** A storage's device does not matter. Before PyTorch 1.6, a layer's class came this way too, with its source. */
    @Override
    public Object persistent(Object id) {
        List<?> parts = itemsOf(id);
        if (parts.size() > 1 && "module".equals(parts.getFirst())) {
            return parts.get(1);
        } else if (parts.size() >= 5 && parts.get(2) instanceof String key && parts.get(4) instanceof Long count) {
            // An old storage could be a part of another: a key of its own, an offset and a size.
            List<?> part = parts.size() > 5 ? itemsOf(parts.get(5)) : List.of();
            long start = part.size() == 3 && part.get(1) instanceof Long offset ? offset : 0;
            TorchStorage storage = new TorchStorage(key, nameOf(parts.get(1)), count, start);
            storages.putIfAbsent(key, storage);
            return storage;
        }
        throw FileException.damaged("a storage's record is not as torch.save writes it");
    }
}
