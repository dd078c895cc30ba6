package dev.tensorrepl.common.pickle;

import java.io.IOException;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * Makes the values of a pickle, each as soon as it is complete, so that a reader can keep them in a small form. The
 * other values are {@code Long}, {@code BigInteger}, {@code Double}, {@code Boolean}, {@code String}, {@code byte[]} and
 * {@link Special#NONE}. Tuples and sets are lists, unless it {@link #readsObjects}.
 */
public interface Builder {
    enum Special {
        NONE
    }

    /** A list that is being read. */
    interface Items {
        void add(Object item) throws IOException;

        Object finish() throws IOException;
    }

    /** Keys and values come in turn. */
    default Object dict(List<Object> members) throws IOException {
        Map<Object, Object> map = new LinkedHashMap<>();
        for (int i = 0; i < members.size(); i += 2) {
            map.put(members.get(i), members.get(i + 1));
        }
        return map;
    }

    /** Starts a list. The first item is then added like the others. */
    default Items list(Object first) {
        List<Object> items = new ArrayList<>();
        return new Items() {
            @Override
            public void add(Object item) {
                items.add(item);
            }

            @Override
            public Object finish() {
                return items;
            }
        };
    }

    /** What stands for an integer that no long holds. By default, one of 64 bits, as an address is, keeps its bits. */
    default Object largeInteger(BigInteger value) {
        return value.signum() > 0 && value.bitLength() == Long.SIZE ? (Object) value.longValue() : value;
    }

    /** What stands for a class or a function, such as {@code os.system}. Throws to refuse it. */
    Object global(String name) throws IOException;

    /**
     * Whether objects are read, each as an {@link Instance}. Since objects refer back to what contains them, dicts, lists
     * and sets are then instances too, and only tuples are lists. Long text or bytes become an empty instance.
     */
    default boolean readsObjects() {
        return false;
    }

    /** What stands for an object that is stored outside the pickle. */
    default Object persistent(Object id) throws IOException {
        throw new IOException("it refers to data outside itself");
    }
}
