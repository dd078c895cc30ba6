package dev.tensorrepl.common.pickle;

import static dev.tensorrepl.common.pickle.Opcode.APPENDS;
import static dev.tensorrepl.common.pickle.Opcode.BININT;
import static dev.tensorrepl.common.pickle.Opcode.BINUNICODE;
import static dev.tensorrepl.common.pickle.Opcode.EMPTY_DICT;
import static dev.tensorrepl.common.pickle.Opcode.EMPTY_LIST;
import static dev.tensorrepl.common.pickle.Opcode.LONG1;
import static dev.tensorrepl.common.pickle.Opcode.LONG_BINGET;
import static dev.tensorrepl.common.pickle.Opcode.MARK;
import static dev.tensorrepl.common.pickle.Opcode.MEMOIZE;
import static dev.tensorrepl.common.pickle.Opcode.NEWFALSE;
import static dev.tensorrepl.common.pickle.Opcode.NEWTRUE;
import static dev.tensorrepl.common.pickle.Opcode.PROTO;
import static dev.tensorrepl.common.pickle.Opcode.SETITEMS;
import static dev.tensorrepl.common.pickle.Opcode.STOP;
import static dev.tensorrepl.common.pickle.Opcode.TUPLE2;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.DataOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.math.BigInteger;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Writes plain data as a Python pickle, in only those opcodes of protocol 4 that PyTorch's viewer page can read. */
public final class Pickler {

    /** Python writes batches of this size, and the viewer passes a whole batch as the arguments of one call. */
    private static final int BATCH = 1_000;

    public record Pair(Object first, Object second) {}

    private final DataOutputStream out;
    private final Map<String, Integer> memo = new HashMap<>();

    private Pickler(OutputStream out) {
        this.out = new DataOutputStream(out);
    }

    public static void write(Object value, OutputStream out) throws IOException {
        out.write(PROTO);
        out.write(4);
        new Pickler(out).write(value);
        out.write(STOP);
    }

    private void write(Object value) throws IOException {
        switch (value) {
            case Boolean flag -> out.write(flag ? NEWTRUE : NEWFALSE);
            case Number number -> writeNumber(number.longValue());
            case String text -> writeString(text);
            case Pair pair -> {
                write(pair.first());
                write(pair.second());
                out.write(TUPLE2);
            }
            case List<?> items -> writeAll(EMPTY_LIST, items, APPENDS);
            case Map<?, ?> map ->
                writeAll(
                        EMPTY_DICT,
                        map.entrySet().stream()
                                .flatMap(entry -> Stream.of(entry.getKey(), entry.getValue()))
                                .toList(),
                        SETITEMS);
            default ->
                throw new IllegalArgumentException(
                        "cannot pickle a " + value.getClass().getName());
        }
    }

    private void writeAll(int empty, List<?> items, int fill) throws IOException {
        out.write(empty);
        for (int from = 0; from < items.size(); from += BATCH) {
            out.write(MARK);
            for (Object item : items.subList(from, Math.min(items.size(), from + BATCH))) {
                write(item);
            }
            out.write(fill);
        }
    }

    private void writeNumber(long number) throws IOException {
        if (number == (int) number) {
            writeInt(BININT, (int) number);
            return;
        }
        byte[] bigEndian = BigInteger.valueOf(number).toByteArray();
        out.write(LONG1);
        out.write(bigEndian.length);
        for (int i = bigEndian.length - 1; i >= 0; i--) {
            out.write(bigEndian[i]);
        }
    }

    private void writeString(String text) throws IOException {
        Integer known = memo.putIfAbsent(text, memo.size());
        if (known != null) {
            writeInt(LONG_BINGET, known);
            return;
        }
        byte[] bytes = text.getBytes(UTF_8);
        writeInt(BINUNICODE, bytes.length);
        out.write(bytes);
        out.write(MEMOIZE);
    }

    private void writeInt(int opcode, int value) throws IOException {
        out.write(opcode);
        out.writeInt(Integer.reverseBytes(value));
    }
}
