package dev.tensorrepl.report.snapshot;

import dev.tensorrepl.common.PlainText;
import dev.tensorrepl.common.pickle.Builder;
import dev.tensorrepl.report.trace.SegmentLayout;
import java.io.IOException;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A record of a file, whose fields may be missing or of any type. */
record Fields(String noun, Map<?, ?> map) {
    static Fields of(String noun, @Nullable Object value) throws IOException {
        if (value instanceof Map<?, ?> map) {
            return new Fields(noun, map);
        }
        throw new IOException("one of its " + noun + "s is not a record");
    }

    /** Checks the range of a size or an address, so that sums of them cannot overflow. */
    static long checked(String what, @Nullable Object value, long least, long most) throws IOException {
        if (value instanceof Long number && number >= least && number <= most) {
            return number;
        }
        throw new IOException(what
                + (value == null
                        ? " is missing"
                        : value instanceof Long || value instanceof BigInteger
                                ? " is out of range: " + PlainText.cut(value.toString(), 30)
                                : " is not a whole number"));
    }

    boolean has(String key) {
        return map.get(key) != null && map.get(key) != Builder.Special.NONE;
    }

    long size(String key) throws IOException {
        return checked("the " + key + " of a " + noun, map.get(key), 1, SegmentLayout.MAX_SIZE);
    }

    long address(String key) throws IOException {
        return address("the " + key + " of a " + noun, map.get(key));
    }

    static long address(String what, @Nullable Object value) throws IOException {
        return checked(
                what,
                bits(
                        value instanceof String hex && hex.matches("0x\\p{XDigit}{1,16}")
                                ? new BigInteger(hex.substring(2), 16)
                                : value),
                Long.MIN_VALUE,
                SegmentLayout.MAX_ADDRESS);
    }

    /** PyTorch writes a pointer with its top bit set as signed in some places, and as unsigned in others. */
    static @Nullable Object bits(@Nullable Object value) {
        return value instanceof BigInteger large && large.bitLength() <= Long.SIZE ? (Object) large.longValue() : value;
    }

    long number(String key, long otherwise) {
        return bits(map.get(key)) instanceof Long number ? number : otherwise;
    }

    String text(String key) {
        return map.get(key) instanceof String text ? text : "";
    }

    boolean isSet(String key) {
        return Boolean.TRUE.equals(map.get(key));
    }

    List<Fields> records(String key, String each) throws IOException {
        if (!(map.get(key) instanceof List<?> items)) {
            throw new IOException("a " + noun + " has no list of " + key);
        }
        List<Fields> records = new ArrayList<>();
        for (Object item : items) {
            records.add(of(each, item));
        }
        return records;
    }
}
