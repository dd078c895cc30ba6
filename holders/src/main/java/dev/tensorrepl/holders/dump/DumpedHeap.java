package dev.tensorrepl.holders.dump;

import static java.util.Comparator.comparingLong;
import static java.util.Objects.requireNonNullElse;

import dev.tensorrepl.holders.heap.Heap;
import dev.tensorrepl.holders.heap.HeapClass;
import dev.tensorrepl.holders.heap.HeapField;
import dev.tensorrepl.holders.heap.HeapThread;
import dev.tensorrepl.holders.jdk.JdkLayout;
import java.io.IOException;
import java.lang.constant.ClassDesc;
import java.lang.foreign.Arena;
import java.lang.reflect.Modifier;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** A heap dump, read in place from the mapped file. Opening it checks all records, so that later reads cannot fail. */
public final class DumpedHeap implements Heap, AutoCloseable {
    private static final int MAX_SUPERCLASSES = 256;
    private static final Pattern JDK = Pattern.compile("(java|jdk|sun|com\\.sun\\.tools)\\.");

    /** Our own JDK tells which interfaces the dump's collections, buffers and arenas have. */
    private static final Pattern LOOKED_UP = Pattern.compile("(java\\.(util|nio)|jdk\\.internal\\.foreign)\\.[\\w.$]+");

    private final Arena arena;
    private final HprofFile file;
    private final HprofIndex index;
    private final Map<String, Class<?>> declarations;
    private final List<DumpedClass> classes = new ArrayList<>();
    private final Map<Integer, DumpedClass> classesByObject = new HashMap<>();
    private final Map<String, DumpedClass> jdkClasses = new HashMap<>();
    private final Map<Class<?>, DumpedClass> primitiveArrays = new HashMap<>();
    private final Map<List<Long>, StackTraceElement> places = new HashMap<>();
    private final List<HeapThread> threads = new ArrayList<>();
    private final List<String> caveats = new ArrayList<>();

    /** The index of each object's class. */
    private final int[] classOf;

    private DumpedHeap(HprofFile file, Arena arena, Map<String, Class<?>> declarations, Runnable checkInterrupt)
            throws IOException {
        this.file = file;
        this.arena = arena;
        this.declarations = declarations;
        this.index = new HprofIndex(file, checkInterrupt);
        for (int object : index.classes) {
            classAt(object, 0);
        }
        this.classOf = new int[index.objects.count() + 1];
        for (int object = 1; object <= index.objects.count(); object++) {
            classOf[object] = readClassOf(object).index;
        }
        JdkLayout jdk = JdkLayout.of(this);
        layOutClasses(jdk);
        for (HprofIndex.ThreadRoot thread : index.threads) {
            addThread(thread, jdk);
        }
        threads.sort(comparingLong(HeapThread::id));
    }

    /** Opens a file, or throws with a message for the user if it is no whole heap dump. */
    public static DumpedHeap open(Path file) throws IOException {
        return open(file, Map.of(), () -> {});
    }

    /**
     * Opens a dump of a program whose classes this JVM has, so that more is known of them.
     *
     * @param declarations those classes by name; the JDK's are found anyway
     * @param checkInterrupt is called often, so that it can stop the work by throwing
     */
    @SuppressWarnings("MustBeClosedChecker") // The heap closes the arena.
    public static DumpedHeap open(Path file, Map<String, Class<?>> declarations, Runnable checkInterrupt)
            throws IOException {
        Arena arena = Arena.ofShared();
        try {
            return new DumpedHeap(new HprofFile(file, arena), arena, declarations, checkInterrupt);
        } catch (IndexOutOfBoundsException | IllegalArgumentException e) {
            arena.close();
            throw new IOException(file + " is damaged: a record has an impossible length, type or name", e);
        } catch (IOException | RuntimeException | Error e) {
            arena.close();
            throw e;
        }
    }

    /** Returns the objects that have global references in JNI. */
    public List<Integer> heldByNativeCode() {
        return index.nativeRoots.stream()
                .map(index::objectAt)
                .filter(object -> object != NULL)
                .toList();
    }

    @Override
    public List<HeapClass> classes() {
        return Collections.unmodifiableList(classes);
    }

    @Override
    public List<HeapThread> threads() {
        return Collections.unmodifiableList(threads);
    }

    @Override
    public long usedBytes() {
        return file.size;
    }

    @Override
    public List<String> caveats() {
        return Collections.unmodifiableList(caveats);
    }

    @Override
    public HeapClass classOf(int object) {
        return classes.get(classOf[object]);
    }

    @Override
    public @Nullable HeapClass asClass(int object) {
        return classesByObject.get(object);
    }

    @Override
    public int length(int array) {
        return file.i4(body(array));
    }

    @Override
    public int peek(int object, HeapField field) {
        return index.objectAt(file.id(positionOf(object, field)));
    }

    @Override
    public int peekElement(int array, int position) {
        return index.objectAt(file.id(body(array) + 4 + (position + 1L) * file.idBytes));
    }

    @Override
    public long primitive(int object, HeapField field) {
        return file.primitive(positionOf(object, field), field.type);
    }

    @Override
    public long primitiveElement(int array, int position) {
        Class<?> type = classes.get(classOf[array]).elementType;
        return file.primitive(body(array) + 5 + (long) position * file.bytesOf(type), type);
    }

    /** Unmaps the file, after which only the classes can be used. */
    @Override
    public void close() {
        arena.close();
    }

    /** Returns the position after an object's tag, its address, and the number of the stack that made it. */
    private long body(int object) {
        return index.positionOf(object) + 5 + file.idBytes;
    }

    private long positionOf(int object, HeapField field) {
        return field.isStatic
                ? field.offset
                : body(object) + file.idBytes + 4 + classes.get(classOf[object]).recordBytes + field.offset;
    }

    private DumpedClass readClassOf(int object) throws IOException {
        long body = body(object);
        int tag = file.u1(index.positionOf(object));
        if (tag == HprofIndex.CLASS) {
            return builtIn("java.lang.Class");
        } else if (tag == HprofIndex.PRIMITIVE_ARRAY && file.typeAt(body + 4).isPrimitive()) {
            return primitiveArrays.computeIfAbsent(file.typeAt(body + 4), element -> builtIn(element + "[]"));
        }
        boolean array = tag != HprofIndex.INSTANCE;
        DumpedClass type = classesByObject.get(index.objectAt(file.id(array ? body + 4 : body)));
        boolean fits = type != null
                && (array
                        ? tag == HprofIndex.OBJECT_ARRAY && type.isObjectArray
                        : !type.isArray && type.recordBytes == file.count(body + file.idBytes));
        if (type == null || !fits) {
            throw file.error("is damaged: the object at byte " + index.positionOf(object) + " does not fit its class");
        }
        return type;
    }

    /** Returns a class whose objects do not name it, and which a dump may therefore lack. */
    private DumpedClass builtIn(String name) {
        DumpedClass known = jdkClasses.get(name);
        return known != null ? known : addClass(name, null, true);
    }

    private DumpedClass classAt(int object, int depth) throws IOException {
        DumpedClass known = classesByObject.get(object);
        if (known != null) {
            return known;
        } else if (object == NULL
                || file.u1(index.positionOf(object)) != HprofIndex.CLASS
                || depth > MAX_SUPERCLASSES) {
            throw file.error("is damaged: a class has an impossible superclass");
        }
        long record = index.positionOf(object);
        long above = file.id(body(object));
        DumpedClass superclass = above == 0 ? null : classAt(index.objectAt(above), depth + 1);
        boolean bootstrap = file.id(body(object) + file.idBytes) == 0;
        DumpedClass type = addClass(className(index.classNames.get(file.id(record + 1))), superclass, bootstrap);
        classesByObject.put(object, type);
        type.recordBytes = superclass == null ? 0 : superclass.recordBytes;
        file.forEachField(
                record, (_, fieldType, value) -> type.recordBytes += value == 0 ? file.bytesOf(fieldType) : 0);
        long[] offset = {-type.recordBytes};
        file.forEachField(record, (nameId, fieldType, value) -> {
            String name = string(nameId);
            if (value == 0) {
                type.fields.add(new HeapField(type, name, fieldType, Modifier.PRIVATE, offset[0], null));
                offset[0] += file.bytesOf(fieldType);
            } else if (!name.startsWith("<")) {
                // HotSpot lists its own references, such as <resolved_references>, among the static fields.
                type.fields.add(new HeapField(type, name, fieldType, Modifier.PRIVATE | Modifier.STATIC, value, null));
            }
        });
        return type;
    }

    private DumpedClass addClass(String name, @Nullable DumpedClass superclass, boolean bootstrap) {
        Class<?> declaration = declarations.get(name);
        if (declaration == null && LOOKED_UP.matcher(name).matches()) {
            declaration = Class.forName(Object.class.getModule(), name);
        }
        boolean jdk = declaration != null
                ? HeapClass.isJdk(declaration)
                : bootstrap || JDK.matcher(name).lookingAt();
        DumpedClass type = new DumpedClass(classes.size(), name, superclass, declaration, jdk);
        classes.add(type);
        if (bootstrap) {
            jdkClasses.putIfAbsent(name, type);
        }
        return type;
    }

    private void layOutClasses(JdkLayout jdk) {
        OptionalLong header = jdk.arrayHeaderBytes();
        OptionalLong reference = jdk.referenceBytes();
        if (header.isEmpty() || reference.isEmpty()) {
            caveats.add("The dump does not tell how its JVM lays out objects, so sizes assume compressed pointers.");
        }
        for (DumpedClass type : classes) {
            type.layOut((int) header.orElse(file.idBytes + 8), (int) reference.orElse(Integer.BYTES));
        }
    }

    private void addThread(HprofIndex.ThreadRoot root, JdkLayout jdk) {
        int object = index.objectAt(root.address());
        if (object == NULL) {
            return;
        }
        List<HeapThread.Frame> frames = new ArrayList<>();
        Long trace = index.traces.get(root.trace());
        for (long i = 0; trace != null && i < file.count(trace + 8); i++) {
            int frame = index.frames.find(file.id(trace + 12 + i * file.idBytes));
            frames.add(new HeapThread.Frame(placeAt(frame), new ArrayList<>(), List.of()));
        }
        for (HprofIndex.FrameRoot local : index.localsByThread.getOrDefault(root.serial(), List.of())) {
            if (frames.isEmpty()) {
                frames.add(new HeapThread.Frame(placeAt(0), new ArrayList<>(), List.of()));
            }
            int value = index.objectAt(local.address());
            if (value != NULL) {
                frames.get(Math.clamp(local.frame(), 0, frames.size() - 1))
                        .locals()
                        .add(value);
            }
        }
        String name = requireNonNullElse(jdk.threadName(object), "");
        threads.add(new HeapThread(object, jdk.threadId(object), name, () -> frames, true));
    }

    private StackTraceElement placeAt(int number) {
        if (number == 0) {
            return new StackTraceElement("unknown", "unknown", null, -1);
        }
        long frame = index.frames.positionOf(number);
        long numbers = frame + 4L * file.idBytes;
        // Each thread has its own records, though a pool's threads are all in the same few methods.
        List<Long> place = List.of(file.id(frame + file.idBytes), file.count(numbers), file.count(numbers + 4));
        return places.computeIfAbsent(
                place,
                _ -> new StackTraceElement(
                        className(index.classNamesBySerial.get(file.i4(numbers))),
                        string(file.id(frame + file.idBytes)),
                        string(file.id(frame + 3L * file.idBytes)),
                        file.i4(numbers + 4)));
    }

    /** Turns a name such as {@code [Ljava/util/Map;} into what {@link Class#getTypeName} gives. */
    private String className(@Nullable Long id) {
        String name = string(id).replace('/', '.').replace("+0x", "/0x");
        String element = name.substring(name.lastIndexOf('[') + 1);
        String brackets = "[]".repeat(name.length() - element.length());
        return brackets.isEmpty()
                ? name
                : (element.length() == 1
                                ? ClassDesc.ofDescriptor(element).displayName()
                                : element.substring(1, element.length() - 1))
                        + brackets;
    }

    private String string(@Nullable Long id) {
        int number = id == null ? 0 : index.strings.find(id);
        long record = number == 0 ? 0 : index.strings.positionOf(number);
        return number == 0 ? "unknown" : file.text(record + file.idBytes, file.count(record - 4) - file.idBytes);
    }
}
