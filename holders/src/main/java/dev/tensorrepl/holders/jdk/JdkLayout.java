package dev.tensorrepl.holders.jdk;

import static dev.tensorrepl.holders.heap.Heap.NULL;
import static java.util.stream.Collectors.joining;

import dev.tensorrepl.holders.heap.Heap;
import dev.tensorrepl.holders.heap.HeapClass;
import dev.tensorrepl.holders.heap.HeapField;
import dev.tensorrepl.holders.live.LiveHeap;
import java.lang.ref.SoftReference;
import java.nio.ByteOrder;
import java.time.DateTimeException;
import java.time.Instant;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.UUID;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Reads the JDK's objects in one heap by their private fields, which any release may rename.
 *
 * <p>Two checks keep a rename from becoming a wrong figure. For this JVM, {@link SelfCheck} reads objects whose
 * contents it knows. In any heap, a reader that misses a field it needs says so. Either way that {@link Part} gives no
 * more answers, and {@link #notes} tells the user what is missing.
 */
public final class JdkLayout {
    /** What can become unreadable by itself, with what a report then lacks. */
    public enum Part {
        REFERENCES("weak references", "so they may be named as holders"),
        VALUES("strings and other keys", "so paths may not show the keys of maps"),
        COLLECTIONS("collections", "so paths may not name elements, and some fixes are missing"),
        THREADS("threads", "so what thread-locals hold is left out"),
        POOLS("thread pools", "so their threads, I/O buffers and cancelled tasks may have no holders or fixes"),
        BUFFERS("direct buffers", "so they and mapped files have no holders or sizes"),
        ARENAS("arenas", "so they have no holders or sizes");

        private final String subject;
        private final String consequence;

        Part(String subject, String consequence) {
            this.subject = subject;
            this.consequence = consequence;
        }
    }

    /** One thread's value of a thread-local. The key is null once the thread-local has been collected. */
    public record ThreadLocalEntry(int entry, int key, int value, HeapField valueField) {}

    static final String FINALIZER = "java.lang.ref.Finalizer";
    private static final int MAX_TEXT = 4096;

    /** These fields keep nothing alive, or lead to a thread that merely waits, or from one cleaner to all the others. */
    private static final Map<String, Set<String>> IGNORED = Map.of(
            "java.lang.ref.Reference", Set.of("referent", "queue", "next", "discovered"),
            "java.lang.ref.Finalizer", Set.of("next", "prev"),
            "java.lang.Thread", Set.of("threadLocals", "inheritableThreadLocals", "container"),
            "java.util.concurrent.locks.AbstractQueuedSynchronizer$Node", Set.of("waiter", "thread"),
            "java.util.concurrent.locks.AbstractOwnableSynchronizer", Set.of("exclusiveOwnerThread"),
            "sun.misc.Cleaner", Set.of("next", "prev"),
            "jdk.internal.ref.Cleaner", Set.of("next", "prev"),
            "jdk.internal.ref.PhantomCleanable", Set.of("list", "node", "next", "prev"),
            "java.nio.BufferCleaner$PhantomCleaner", Set.of("node"));

    /** Each of these leads to the whole program. */
    private static final List<Class<?>> OPAQUE =
            List.of(Class.class, ClassLoader.class, ThreadGroup.class, Module.class);

    public final Heap heap;
    public final JdkCollections collections = new JdkCollections(this);
    public final JdkMemory memory = new JdkMemory(this);
    public final JdkThreads threads = new JdkThreads(this);

    private final Set<Part> unreadable = EnumSet.noneOf(Part.class);
    private final Map<HeapClass, List<HeapField>> strongFields = new HashMap<>();

    /** @param unreadable the parts that are known not to work on this heap's JDK */
    JdkLayout(Heap heap, Set<Part> unreadable) {
        this.heap = heap;
        this.unreadable.addAll(unreadable);
    }

    public static JdkLayout of(Heap heap) {
        return new JdkLayout(heap, heap instanceof LiveHeap ? SelfCheck.failuresOfThisJvm() : Set.of());
    }

    /** Returns a sentence for each part that could not be read so far. */
    public List<String> notes() {
        return unreadable.stream()
                .map(part -> "This JDK's " + part.subject + " cannot be read, " + part.consequence
                        + ". JDK 25 is the one that is tested.")
                .toList();
    }

    /** Returns whether the objects of a class are left out of every search. */
    public static boolean isOpaque(HeapClass type) {
        return OPAQUE.stream().anyMatch(type::isA);
    }

    /** Returns the fields by which the objects of a class keep others alive. */
    public List<HeapField> strongFields(HeapClass type) {
        return strongFields.computeIfAbsent(
                type,
                _ -> isOpaque(type)
                        ? List.of()
                        : type.instanceFields()
                                .filter(field -> !field.isPrimitive && isStrong(type, field))
                                .toList());
    }

    /** Returns the other fields that keep objects alive, which lead into the JDK's machinery. */
    public List<HeapField> unfollowedFields(HeapClass type) {
        return type.instanceFields()
                .filter(field -> !field.isPrimitive && !strongFields(type).contains(field))
                .filter(field -> !(field.owner.name.equals("java.lang.ref.Reference")
                                && field.name.matches("referent|discovered"))
                        && !field.owner.name.equals(FINALIZER))
                .toList();
    }

    /** Returns whether a class's static fields are no roots, since they list objects without keeping them alive. */
    public static boolean hasWeakStatics(HeapClass type) {
        return type.name.equals(FINALIZER);
    }

    public int systemProperties() {
        return staticReference("java.lang.System", "props");
    }

    /** Returns the value of a system property, or null. */
    public @Nullable String systemProperty(String name) {
        int properties = systemProperties();
        int map = heap.follow(properties, "map");
        JdkCollections.Contents all = properties == NULL
                ? null
                : collections.contents(map == NULL ? properties : map).orElse(null);
        for (int i = 0;
                all != null && i < Math.min(all.keys().size(), all.elements().size());
                i++) {
            if (isString(all.keys().get(i))
                    && isString(all.elements().get(i))
                    && name.equals(text(all.keys().get(i), name.length() + 1))) {
                return text(all.elements().get(i), MAX_TEXT);
            }
        }
        return null;
    }

    /** Returns the protocol and the path of the URL that a protection domain's classes came from, or nothing. */
    public String locationOf(int protectionDomain) {
        int url = heap.follow(protectionDomain, "codesource.location");
        return Stream.of("protocol", "path")
                .map(part -> heap.follow(url, part))
                .filter(this::isString)
                .map(string -> text(string, MAX_TEXT))
                .collect(joining(":"));
    }

    private boolean isString(int object) {
        return object != NULL && heap.classOf(object).isA(String.class);
    }

    int staticReference(String owner, String name) {
        return staticField(owner, name)
                .mapToInt(field -> heap.reference(NULL, field))
                .findFirst()
                .orElse(NULL);
    }

    /** Returns the bytes of a reference, which a dump records only among the constants of {@code Unsafe}. */
    public OptionalLong referenceBytes() {
        return unsafeConstant("ARRAY_OBJECT_INDEX_SCALE");
    }

    /** Returns the bytes of an array's header, likewise. */
    public OptionalLong arrayHeaderBytes() {
        return unsafeConstant("ARRAY_INT_BASE_OFFSET");
    }

    /** Returns the start of a string, or null if it cannot be read. */
    public @Nullable String text(int string, int maxLength) {
        // Early versions of Java 8 have a thread's name as a bare array.
        int value = string == NULL || heap.classOf(string).isArray ? string : reference(Part.VALUES, string, "value");
        if (value == NULL) {
            return null;
        }
        // Java 8 has an array of chars. Later versions have one or two bytes for each character.
        boolean chars = heap.classOf(value).name.equals("char[]");
        int width = chars || number(Part.VALUES, string, "coder") == 0 ? 1 : 2;
        int high = ByteOrder.nativeOrder().equals(ByteOrder.LITTLE_ENDIAN) ? 1 : 0;
        StringBuilder text = new StringBuilder();
        for (int i = 0; i < Math.min(heap.length(value) / width, maxLength); i++) {
            long unit = width == 1
                    ? heap.primitiveElement(value, i) & (chars ? 0xffff : 0xff)
                    : heap.primitiveElement(value, 2 * i + high) << 8
                            | (heap.primitiveElement(value, 2 * i + 1 - high) & 0xff);
            text.append((char) unit);
        }
        return canRead(Part.VALUES) ? text.toString() : null;
    }

    /** Writes a boxed primitive, a UUID, a date, an instant or an enum's constant. Returns null for anything else. */
    public @Nullable String literal(int object) {
        HeapClass type = heap.classOf(object);
        Object value;
        try {
            value = switch (type.name) {
                case "java.lang.Long", "java.lang.Integer", "java.lang.Short", "java.lang.Byte" ->
                    part(object, "value");
                case "java.lang.Character" -> (char) part(object, "value");
                case "java.lang.Boolean" -> part(object, "value") != 0;
                case "java.lang.Float" -> Float.intBitsToFloat((int) part(object, "value"));
                case "java.lang.Double" -> Double.longBitsToDouble(part(object, "value"));
                case "java.util.UUID" -> new UUID(part(object, "mostSigBits"), part(object, "leastSigBits"));
                case "java.time.Instant" -> Instant.ofEpochSecond(part(object, "seconds"), part(object, "nanos"));
                case "java.time.LocalDate" ->
                    LocalDate.of((int) part(object, "year"), (int) part(object, "month"), (int) part(object, "day"));
                default ->
                    type.isA(Enum.class) ? text(reference(Part.VALUES, object, "name"), Integer.MAX_VALUE) : null;
            };
        } catch (DateTimeException e) {
            return null;
        }
        return value == null || !canRead(Part.VALUES) ? null : value.toString();
    }

    public long threadId(int thread) {
        return number(Part.THREADS, thread, "tid");
    }

    public @Nullable String threadName(int thread) {
        return text(reference(Part.THREADS, thread, "name"), MAX_TEXT);
    }

    /** Returns what a platform thread was given to run. Java 19 moved that into a holder. */
    public int taskOf(int thread) {
        return heap.follow(thread, heap.classOf(thread).field("holder") != null ? "holder.task" : "target");
    }

    public List<ThreadLocalEntry> threadLocals(int thread) {
        List<ThreadLocalEntry> entries = new ArrayList<>();
        for (String map : List.of("threadLocals.table", "inheritableThreadLocals.table")) {
            int table = reference(Part.THREADS, thread, map);
            for (int i = 0; table != NULL && i < heap.length(table); i++) {
                int entry = heap.element(table, i);
                HeapField value = entry == NULL ? null : field(Part.THREADS, entry, "value");
                if (value != null) {
                    int key = reference(Part.THREADS, entry, "referent");
                    entries.add(new ThreadLocalEntry(entry, key, heap.reference(entry, value), value));
                }
            }
        }
        return canRead(Part.THREADS) ? entries : List.of();
    }

    boolean canRead(Part part) {
        return !unreadable.contains(part);
    }

    /** Follows names with dots between them, each of which has to exist unless a null comes first. */
    int reference(Part part, int object, String path) {
        int value = object;
        for (String name : path.split("\\.")) {
            HeapField field = value == NULL ? null : field(part, value, name);
            value = field == null ? NULL : heap.reference(value, field);
        }
        return value;
    }

    /** Reads a primitive field that has to exist. Check {@link #canRead} before trusting the result. */
    long number(Part part, int object, String name) {
        OptionalLong number = heap.number(object, name);
        if (number.isEmpty()) {
            unreadable.add(part);
        }
        return number.orElse(0);
    }

    private @Nullable HeapField field(Part part, int object, String name) {
        HeapField field = heap.classOf(object).field(name);
        if (field == null || field.isPrimitive || !canRead(part)) {
            unreadable.add(part);
            return null;
        }
        return field;
    }

    private long part(int value, String name) {
        return number(Part.VALUES, value, name);
    }

    private OptionalLong unsafeConstant(String name) {
        return Stream.of("jdk.internal.misc.Unsafe", "sun.misc.Unsafe")
                .flatMap(owner -> staticField(owner, name))
                .mapToLong(field -> heap.primitive(NULL, field))
                .filter(bytes -> bytes > 0 && bytes <= 32)
                .findFirst();
    }

    private Stream<HeapField> staticField(String owner, String name) {
        return Optional.ofNullable(heap.jdkClass(owner)).stream()
                .flatMap(type -> type.declaredFields().stream())
                .filter(field -> field.isStatic && field.name.equals(name));
    }

    private static boolean isStrong(HeapClass type, HeapField field) {
        return !IGNORED.getOrDefault(field.owner.name, Set.of()).contains(field.name)
                || (field.name.equals("referent") && type.isA(SoftReference.class))
                // The finalizer's queue is a list of these, which keeps their objects until they are finalized.
                || (type.name.equals(FINALIZER) && !field.owner.equals(type) && field.name.matches("referent|next"));
    }
}
