package dev.tensorrepl.common.pickle;

import static dev.tensorrepl.common.pickle.Opcode.ADDITEMS;
import static dev.tensorrepl.common.pickle.Opcode.APPEND;
import static dev.tensorrepl.common.pickle.Opcode.APPENDS;
import static dev.tensorrepl.common.pickle.Opcode.BINBYTES;
import static dev.tensorrepl.common.pickle.Opcode.BINBYTES8;
import static dev.tensorrepl.common.pickle.Opcode.BINFLOAT;
import static dev.tensorrepl.common.pickle.Opcode.BINGET;
import static dev.tensorrepl.common.pickle.Opcode.BININT;
import static dev.tensorrepl.common.pickle.Opcode.BININT1;
import static dev.tensorrepl.common.pickle.Opcode.BININT2;
import static dev.tensorrepl.common.pickle.Opcode.BINPERSID;
import static dev.tensorrepl.common.pickle.Opcode.BINPUT;
import static dev.tensorrepl.common.pickle.Opcode.BINSTRING;
import static dev.tensorrepl.common.pickle.Opcode.BINUNICODE;
import static dev.tensorrepl.common.pickle.Opcode.BINUNICODE8;
import static dev.tensorrepl.common.pickle.Opcode.BUILD;
import static dev.tensorrepl.common.pickle.Opcode.BYTEARRAY8;
import static dev.tensorrepl.common.pickle.Opcode.EMPTY_DICT;
import static dev.tensorrepl.common.pickle.Opcode.EMPTY_LIST;
import static dev.tensorrepl.common.pickle.Opcode.EMPTY_SET;
import static dev.tensorrepl.common.pickle.Opcode.EMPTY_TUPLE;
import static dev.tensorrepl.common.pickle.Opcode.FRAME;
import static dev.tensorrepl.common.pickle.Opcode.FROZENSET;
import static dev.tensorrepl.common.pickle.Opcode.GLOBAL;
import static dev.tensorrepl.common.pickle.Opcode.INST;
import static dev.tensorrepl.common.pickle.Opcode.INT;
import static dev.tensorrepl.common.pickle.Opcode.LONG1;
import static dev.tensorrepl.common.pickle.Opcode.LONG4;
import static dev.tensorrepl.common.pickle.Opcode.LONG_BINGET;
import static dev.tensorrepl.common.pickle.Opcode.LONG_BINPUT;
import static dev.tensorrepl.common.pickle.Opcode.MARK;
import static dev.tensorrepl.common.pickle.Opcode.MEMOIZE;
import static dev.tensorrepl.common.pickle.Opcode.NEWFALSE;
import static dev.tensorrepl.common.pickle.Opcode.NEWOBJ;
import static dev.tensorrepl.common.pickle.Opcode.NEWOBJ_EX;
import static dev.tensorrepl.common.pickle.Opcode.NEWTRUE;
import static dev.tensorrepl.common.pickle.Opcode.NONE;
import static dev.tensorrepl.common.pickle.Opcode.OBJ;
import static dev.tensorrepl.common.pickle.Opcode.POP;
import static dev.tensorrepl.common.pickle.Opcode.POP_MARK;
import static dev.tensorrepl.common.pickle.Opcode.REDUCE;
import static dev.tensorrepl.common.pickle.Opcode.SETITEM;
import static dev.tensorrepl.common.pickle.Opcode.SETITEMS;
import static dev.tensorrepl.common.pickle.Opcode.SHORT_BINBYTES;
import static dev.tensorrepl.common.pickle.Opcode.SHORT_BINSTRING;
import static dev.tensorrepl.common.pickle.Opcode.SHORT_BINUNICODE;
import static dev.tensorrepl.common.pickle.Opcode.STACK_GLOBAL;
import static dev.tensorrepl.common.pickle.Opcode.STOP;
import static dev.tensorrepl.common.pickle.Opcode.TUPLE;
import static dev.tensorrepl.common.pickle.Opcode.TUPLE1;
import static dev.tensorrepl.common.pickle.Opcode.TUPLE2;
import static dev.tensorrepl.common.pickle.Opcode.TUPLE3;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.tensorrepl.common.PlainText;
import dev.tensorrepl.common.Words;
import java.io.IOException;
import java.io.InputStream;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Runs a pickle's stack machine, and leaves it to a {@link Builder} what its containers become. */
public final class Unpickler {
    private static final int MAX_DEPTH = 100;
    private static final int MAX_PENDING = 8_000_000;

    /** With shared containers counted at each use, there may be this many values for each byte, and a million more. */
    private static final int MAX_EXPANSION = 8;

    /** A container this far below the top of the stack, with no mark between, would be nested too deeply if it were open. */
    private static final int SETTLED = 512;

    /** Where objects are read, longer text is an array's data rather than a name. */
    private static final int MAX_KEPT_CONTENT = 1 << 16;

    /** A pickle's value, and its length in bytes. */
    public record Result(Object value, long length) {
        /** How many values it may have, with shared containers counted at each use. */
        public long maxValues() {
            return Unpickler.maxValues(length);
        }
    }

    /** Gives the pickle from its start, which it does twice. */
    public interface Source {
        InputStream open() throws IOException;
    }

    /** A dict, list or tuple. It can be filled until something else takes it as a value. */
    private static final class Container {
        final boolean isDict;

        @Nullable
        List<Object> members;

        Builder.@Nullable Items items;

        @Nullable
        Object value;

        int depth = 1;
        long weight = 1;

        Container(boolean isDict) {
            this.isDict = isDict;
        }
    }

    private final Scanner in;
    private final Memo memo;
    private final Builder builder;
    private final boolean readsObjects;
    private final List<Object> stack = new ArrayList<>();
    private final int[] marks = new int[MAX_DEPTH + 1];
    private int markCount;
    private long memoized;

    private Unpickler(Scanner in, Memo memo, Builder builder) {
        this.in = in;
        this.memo = memo;
        this.builder = builder;
        this.readsObjects = builder.readsObjects();
    }

    /** Fails with a clause, such as "it is cut short", for a sentence that names the file. */
    public static Object read(Source source, Builder builder) throws IOException {
        return readFirst(source, builder).value();
    }

    /** Reads the first pickle of a stream, which may go on after it. */
    public static Result readFirst(Source source, Builder builder) throws IOException {
        Memo memo;
        try (InputStream first = source.open()) {
            memo = new Memo(new Scanner(first), builder.readsObjects());
        }
        try (InputStream second = source.open()) {
            return new Result(new Unpickler(new Scanner(second), memo, builder).run(), memo.length);
        }
    }

    private Object run() throws IOException {
        for (int opcode = in.next(); opcode != STOP; opcode = in.next()) {
            switch (opcode) {
                case MEMOIZE -> memo.put(memoized++, top());
                case BINPUT, LONG_BINPUT -> memo.put(in.number, top());
                case BINGET, LONG_BINGET -> push(remembered());
                case MARK -> mark();
                case EMPTY_DICT -> push(readsObjects ? builtin("dict") : new Container(true));
                case EMPTY_LIST -> push(readsObjects ? builtin("list") : new Container(false));
                case EMPTY_SET -> push(readsObjects ? builtin("set") : new Container(false));
                case EMPTY_TUPLE -> push(new Container(false));
                case SETITEMS, APPENDS, ADDITEMS -> fill(popMark(), opcode == SETITEMS);
                case SETITEM -> fill(stack.size() - 2, true);
                case APPEND -> fill(stack.size() - 1, false);
                case BININT1, BININT2 -> push(in.number);
                case BININT -> push((long) (int) in.number);
                case LONG1, LONG4 -> push(integer(in.content()));
                case SHORT_BINUNICODE, BINUNICODE, BINUNICODE8, SHORT_BINSTRING, BINSTRING ->
                    push(skipsContent() ? builtin("str") : new String(in.content(), UTF_8));
                default -> runRare(opcode);
            }
        }
        return valueOf(top());
    }

    private void runRare(int opcode) throws IOException {
        switch (opcode) {
            case FRAME -> {}
            case NONE -> push(Builder.Special.NONE);
            case NEWTRUE, NEWFALSE -> push(opcode == NEWTRUE);
            case BINFLOAT -> push(Double.longBitsToDouble(Long.reverseBytes(in.number)));
            case SHORT_BINBYTES, BINBYTES, BINBYTES8, BYTEARRAY8 ->
                push(skipsContent() ? builtin("bytes") : in.content());
            case TUPLE -> tuple(popMark());
            case FROZENSET -> {
                tuple(popMark());
                push(
                        readsObjects
                                ? new Instance(builder.global("builtins.frozenset"), List.of(pop()))
                                : stack.removeLast());
            }
            case TUPLE1, TUPLE2, TUPLE3 -> tuple(stack.size() - (opcode - TUPLE1 + 1));
            // Python drops values that it has written twice, which only a cycle brings about.
            case POP, POP_MARK -> {
                if (!readsObjects) {
                    throw cycle();
                } else if (opcode == POP_MARK) {
                    tuple(popMark());
                }
                pop();
            }
            case GLOBAL, INST -> push(builder.global(in.global()));
            case STACK_GLOBAL -> {
                if (!(pop() instanceof String name && pop() instanceof String module)) {
                    throw in.damaged("a class has no name");
                }
                push(builder.global(PlainText.cut(module + "." + name, 200)));
            }
            case BINPERSID -> push(builder.persistent(pop()));
            default -> {
                if (!readsObjects) {
                    throw in.damaged("0x" + Integer.toHexString(opcode) + " is no opcode of plain data");
                }
                runForObjects(opcode);
            }
        }
    }

    private void runForObjects(int opcode) throws IOException {
        switch (opcode) {
            case REDUCE, NEWOBJ, NEWOBJ_EX -> {
                Object keywords = opcode == NEWOBJ_EX ? pop() : Builder.Special.NONE;
                if (!(pop() instanceof List<?> arguments)) {
                    throw in.damaged("a call has no arguments");
                }
                push(new Instance(pop(), opcode == NEWOBJ_EX ? List.of(arguments, keywords) : arguments));
            }
            case BUILD -> {
                Object state = pop();
                if (top() instanceof Instance instance) {
                    instance.state = state;
                }
            }
            // Python 2 wrote these two, for a class of the old style and for an int past 32 bits.
            case OBJ -> {
                tuple(popMark());
                if (!(pop() instanceof List<?> call) || call.isEmpty()) {
                    throw in.damaged("an object has no class");
                }
                push(new Instance(call.getFirst(), call.subList(1, call.size())));
            }
            case INT -> {
                try {
                    push(Long.parseLong(in.line()));
                } catch (NumberFormatException e) {
                    throw in.damaged("an integer is not one");
                }
            }
            default -> throw in.damaged("0x" + Integer.toHexString(opcode) + " is no opcode that is read");
        }
    }

    private Instance builtin(String type) throws IOException {
        return new Instance(builder.global("builtins." + type), List.of());
    }

    private boolean skipsContent() throws IOException {
        boolean skips = readsObjects && in.number > MAX_KEPT_CONTENT;
        if (skips) {
            in.skipContent(true);
        }
        return skips;
    }

    private Object remembered() throws IOException {
        Object value = memo.get(in.number);
        if (value == null) {
            throw in.damaged("it refers to a value that it never had");
        }
        // A container that is filled after this point contains itself.
        valueOf(value);
        return value;
    }

    private void tuple(int from) throws IOException {
        if (from < floor()) {
            throw in.damaged("a value is missing");
        }
        stack.add(from, new Container(false));
        fill(from + 1, false);
    }

    /** Moves the values from some place on into the container before them. */
    private void fill(int from, boolean isDict) throws IOException {
        boolean whole = from > floor() && (!isDict || (stack.size() - from) % 2 == 0);
        if (whole && stack.get(from - 1) instanceof Instance instance) {
            List<Object> values = stack.subList(from, stack.size());
            for (Object value : values) {
                (isDict ? instance.entries : instance.items).add(valueOf(value));
            }
            values.clear();
            return;
        }
        if (!whole || !(stack.get(from - 1) instanceof Container container) || container.isDict != isDict) {
            throw in.damaged("values are added to something that cannot take them");
        } else if (container.value != null) {
            throw cycle();
        }
        for (int i = from; i < stack.size(); i++) {
            add(container, stack.get(i));
        }
        stack.subList(from, stack.size()).clear();
        if (container.depth > MAX_DEPTH) {
            throw tooDeep();
        }
        if (container.weight > maxValues(memo.length)) {
            throw new IOException(
                    "its shared references expand past the limit of " + MAX_EXPANSION + " values for each byte");
        }
    }

    private void add(Container container, Object item) throws IOException {
        Object value = valueOf(item);
        if (item instanceof Container inner) {
            container.depth = Math.max(container.depth, inner.depth + 1);
            container.weight += inner.weight;
        } else {
            container.weight++;
        }
        if (container.isDict) {
            container.members = container.members == null ? new ArrayList<>() : container.members;
            container.members.add(value);
        } else {
            container.items = container.items == null ? builder.list(value) : container.items;
            container.items.add(value);
        }
    }

    private Object valueOf(Object item) throws IOException {
        if (!(item instanceof Container container)) {
            return item;
        }
        if (container.value == null) {
            container.value = container.isDict
                    ? builder.dict(container.members == null ? List.of() : container.members)
                    : container.items == null ? List.of() : container.items.finish();
            container.members = null;
            container.items = null;
            // Nobody walks through what the builder has made its own.
            container.weight =
                    container.value instanceof List<?> || container.value instanceof Map<?, ?> ? container.weight : 1;
        }
        return container.value;
    }

    private void push(Object item) throws IOException {
        stack.add(item);
        if (stack.size() > MAX_PENDING) {
            throw new IOException(
                    "it adds more than the limit of " + Words.number(MAX_PENDING) + " values to a container at once");
        }
        // PyTorch's own writer adds all items of a list in one step.
        if (stack.size() - SETTLED > floor() && markCount > 0) {
            valueOf(stack.get(stack.size() - SETTLED));
        }
    }

    private Object pop() throws IOException {
        Object value = valueOf(top());
        stack.removeLast();
        return value;
    }

    private Object top() throws IOException {
        if (stack.size() <= floor()) {
            throw in.damaged("a value is missing");
        }
        return stack.getLast();
    }

    private void mark() throws IOException {
        if (markCount == MAX_DEPTH) {
            throw tooDeep();
        }
        marks[++markCount] = stack.size();
    }

    private int popMark() throws IOException {
        if (markCount == 0) {
            throw in.damaged("a mark is missing");
        }
        return marks[markCount--];
    }

    private int floor() {
        return marks[markCount];
    }

    private Object integer(byte[] littleEndian) {
        if (littleEndian.length <= Long.BYTES) {
            long value = littleEndian.length > 0 && littleEndian[littleEndian.length - 1] < 0 ? -1 : 0;
            for (int i = littleEndian.length - 1; i >= 0; i--) {
                value = (value << 8) | (littleEndian[i] & 0xff);
            }
            return value;
        }
        byte[] bigEndian = new byte[littleEndian.length];
        for (int i = 0; i < bigEndian.length; i++) {
            bigEndian[i] = littleEndian[bigEndian.length - 1 - i];
        }
        BigInteger value = new BigInteger(bigEndian);
        return value.bitLength() < Long.SIZE ? (Object) value.longValue() : builder.largeInteger(value);
    }

    private static long maxValues(long length) {
        return 1_000_000 + MAX_EXPANSION * length;
    }

    private static IOException cycle() {
        return new IOException("it has a container that contains itself");
    }

    private static IOException tooDeep() {
        return new IOException("it is nested deeper than the limit of " + MAX_DEPTH + " levels");
    }
}
