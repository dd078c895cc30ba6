package dev.tensorrepl.holders.dump;

import static java.util.Comparator.comparingLong;
import static java.util.Objects.requireNonNullElse;

import dev.tensorrepl.common.PlainText;
import dev.tensorrepl.common.Words;
import dev.tensorrepl.holders.heap.Heap;
import dev.tensorrepl.holders.heap.HeapClass;
import dev.tensorrepl.holders.heap.HeapField;
import dev.tensorrepl.holders.heap.HeapThread;
import dev.tensorrepl.holders.heap.Labels;
import dev.tensorrepl.holders.jdk.JdkLayout;
import java.io.IOException;
import java.lang.reflect.Modifier;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** A heap dump, read in place from the mapped file. Making it checks all records, so that later reads cannot fail. */
public final class DumpedHeap implements Heap {
    private static final int MAX_SUPERCLASSES = 256;
    private static final Pattern JDK = Pattern.compile("(java|jdk|sun|com\\.sun\\.tools)\\.");

    /** Our own JDK tells which interfaces the dump's collections, buffers and arenas have. */
    private static final Pattern LOOKED_UP = Pattern.compile("(java\\.(util|nio)|jdk\\.internal\\.foreign)\\.[\\w.$]+");

    /** A dump leaves out the instance fields of classes, so nothing in it refers to these objects. */
    private static final Pattern OF_CLASSES =
            Pattern.compile("java\\.lang\\.Class(\\$(Reflection|Annotation)Data|Value\\$ClassValueMap)");

    private static final long SMALLEST_REGION = 1 << 20;
    private static final int CLASS_BITS = 22;
    private static final int MAX_NAME_BYTES = 1 << 16;

    private final HprofFile file;
    private final HprofIndex index;
    private final Map<String, Class<?>> declarations;
    private final @Nullable Path process;
    private final List<DumpedClass> classes = new ArrayList<>();
    private final Map<Integer, DumpedClass> classesByObject = new HashMap<>();
    private final Map<String, DumpedClass> jdkClasses = new HashMap<>();
    private final Map<Class<?>, DumpedClass> primitiveArrays = new HashMap<>();
    private final Map<List<Long>, StackTraceElement> places = new HashMap<>();
    private final List<HeapThread> threads = new ArrayList<>();
    private final List<String> caveats = new ArrayList<>();
    private final BitSet ofClasses = new BitSet();
    private final List<Integer> keptByJvm = new ArrayList<>();

    /** The classes that were last looked up, by a hash of their addresses. */
    private final @Nullable DumpedClass[] recent = new DumpedClass[1 << 10];

    private final long[] recentAddresses = new long[recent.length];

    /** Each object has a position and then its class's index. That is where an instance ends, or an array's length is. */
    private final long[] objects;

    private final DumpedClass[] byIndex;
    private final String layout;

    private DumpedHeap(
            HprofFile file, int number, Map<String, Class<?>> declarations, @Nullable Path process, Progress progress)
            throws IOException {
        this.file = file;
        this.declarations = declarations;
        this.process = process;
        this.index = new HprofIndex(file, file.dumps.get(number), progress);
        this.objects = new long[index.objects.count() + 1];
        for (long address : index.classes.keySet()) {
            classAt(address, 0);
        }
        index.forEach("Reading the objects", this::place);
        this.byIndex = classes.toArray(DumpedClass[]::new);
        JdkLayout jdk = JdkLayout.of(this);
        this.layout = layOutClasses(jdk);
        for (HprofIndex.ThreadRoot thread : index.threads) {
            addThread(thread, jdk);
        }
        threads.sort(comparingLong(HeapThread::id));
        index.otherRoots.forEach(address -> keptByJvm.add(index.objects.find(address)));
    }

    /** Reads a file's last dump. */
    public static DumpedHeap of(HprofFile file) throws IOException {
        return of(file, file.count() - 1, Map.of(), null, Progress.NONE);
    }

    /**
     * Reads one of a file's dumps, which count from 0.
     *
     * @param declarations the program's classes by name, where this JVM has them too; the JDK's are found anyway
     * @param process the folder in {@code /proc} of the JVM that has just written it, if that still runs
     */
    public static DumpedHeap of(
            HprofFile file, int number, Map<String, Class<?>> declarations, @Nullable Path process, Progress progress)
            throws IOException {
        try {
            return new DumpedHeap(file, number, declarations, process, progress);
        } catch (IndexOutOfBoundsException | IllegalArgumentException e) {
            throw HprofFile.damaged("a record has an impossible length, type or name");
        }
    }

    /** Returns how many objects it has, which is also the highest id. */
    public int count() {
        return objects.length - 1;
    }

    /** Says in a sentence how sizes were worked out, since a dump does not record them. */
    public String layout() {
        return layout;
    }

    /** Returns the object that tells where a class was loaded from, if it has one. */
    public int protectionDomainOf(HeapClass type) {
        return byIndex[type.index].protectionDomain;
    }

    /**
     * G1 gives a large array whole regions, and fills the rest of the last with an {@code int[]}. Returns whether an
     * object is such a filler, of the array with the id before its own.
     */
    public boolean isFiller(int object) {
        return typeOf(object).isArray
                && typeOf(object).elementType == int.class
                && object > 1
                && typeOf(object - 1).isArray
                && shallowSize(object - 1) >= SMALLEST_REGION / 2
                && addressOf(object - 1) % SMALLEST_REGION == 0
                && (addressOf(object) + shallowSize(object)) % SMALLEST_REGION == 0;
    }

    /** Returns the roots that are neither in a thread nor in JNI. */
    List<Integer> keptByJvm() {
        return keptByJvm;
    }

    Map<Integer, DumpedClass> classesByObject() {
        return classesByObject;
    }

    @Override
    public Optional<Path> process() {
        return Optional.ofNullable(process);
    }

    @Override
    public Labels newLabels(boolean mayFail) {
        return new Labels(this, objects.length);
    }

    /** Returns the objects that have global references in JNI. */
    public List<Integer> heldByNativeCode() {
        return index.nativeRoots.stream()
                .map(index.objects::find)
                .filter(object -> object != NULL)
                .toList();
    }

    @Override
    public List<HeapClass> classes() {
        return Collections.unmodifiableList(classes);
    }

    @Override
    public @Nullable HeapClass jdkClass(String name) {
        return jdkClasses.get(name);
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
        return typeOf(object);
    }

    @Override
    public @Nullable HeapClass asClass(int object) {
        return positionOf(object) == 0 ? classesByObject.get(object) : null;
    }

    @Override
    public int length(int array) {
        return typeOf(array).isArray ? file.i4(positionOf(array)) : 0;
    }

    @Override
    public int peek(int object, HeapField field) {
        long at = positionOf(object, field);
        return at < 0 ? NULL : index.objects.find(file.id(at));
    }

    @Override
    public int peekElement(int array, int position) {
        return typeOf(array).isObjectArray && position >= 0 && position < length(array)
                ? index.objects.find(file.id(positionOf(array) + 4 + (position + 1L) * file.idBytes))
                : NULL;
    }

    @Override
    public long primitive(int object, HeapField field) {
        long at = positionOf(object, field);
        return at < 0 ? 0 : file.primitive(at, field.type);
    }

    @Override
    public long primitiveElement(int array, int position) {
        Class<?> type = typeOf(array).elementType;
        return file.primitive(positionOf(array) + 5 + (long) position * file.bytesOf(type), type);
    }

    DumpedClass typeOf(int object) {
        return byIndex[(int) objects[object] & ((1 << CLASS_BITS) - 1)];
    }

    /** A class has the position 0. */
    private long positionOf(int object) {
        return objects[object] >>> CLASS_BITS;
    }

    private long addressOf(int array) {
        return file.id(positionOf(array) - Integer.BYTES - file.idBytes);
    }

    private long positionOf(int object, HeapField field) {
        return field.isStatic ? field.offset : positionOf(object) + field.offset;
    }

    private void place(int tag, long at, long end) throws IOException {
        long body = at + 5 + file.idBytes;
        DumpedClass type;
        if (tag == HprofIndex.INSTANCE || tag == HprofIndex.OBJECT_ARRAY) {
            boolean array = tag == HprofIndex.OBJECT_ARRAY;
            type = classNamedAt(array ? body + 4 : body);
            if (type == null) {
                // A dump of dead objects too may have some whose class was unloaded.
                type = builtIn(array ? "java.lang.Object[]" : "java.lang.Object");
            } else if (array
                    ? !type.isObjectArray
                    : type.isArray || type.recordBytes != file.count(body + file.idBytes)) {
                throw HprofFile.damaged("the object at byte " + at + " does not fit its class");
            }
        } else if (tag == HprofIndex.PRIMITIVE_ARRAY) {
            Class<?> element = file.typeAt(body + 4);
            type = primitiveArrays.get(element);
            if (type == null) {
                type = builtIn(element + "[]");
                primitiveArrays.put(element, type);
            }
        } else if (tag == HprofIndex.CLASS) {
            type = builtIn("java.lang.Class");
        } else {
            return;
        }
        int object = index.objects.find(file.id(at + 1));
        objects[object] = (tag == HprofIndex.CLASS ? 0 : type.isArray ? body : end) << CLASS_BITS | type.index;
        if (ofClasses.get(type.index)) {
            keptByJvm.add(object);
        }
    }

    private @Nullable DumpedClass classNamedAt(long at) {
        long address = file.id(at);
        int slot = (int) ((address * 0x9E3779B97F4A7C15L) >>> Integer.SIZE) & (recent.length - 1);
        if (recentAddresses[slot] != address) {
            recentAddresses[slot] = address;
            recent[slot] = classesByObject.get(index.objects.find(address));
        }
        return recent[slot];
    }

    /** Returns a class whose objects do not name it, and which a dump may therefore lack. */
    private DumpedClass builtIn(String name) throws IOException {
        DumpedClass known = jdkClasses.get(name);
        return known != null ? known : addClass(name, null, true);
    }

    private DumpedClass classAt(long address, int depth) throws IOException {
        int object = index.objects.find(address);
        DumpedClass known = classesByObject.get(object);
        Long record = index.classes.get(address);
        if (known != null) {
            return known;
        } else if (record == null || depth > MAX_SUPERCLASSES) {
            throw HprofFile.damaged("a class has an impossible superclass");
        }
        long body = record + 5 + file.idBytes;
        DumpedClass superclass = file.id(body) == 0 ? null : classAt(file.id(body), depth + 1);
        long loader = file.id(body + file.idBytes);
        DumpedClass type = addClass(className(index.classNames.get(address)), superclass, loader == 0);
        classesByObject.put(object, type);
        type.loader = index.objects.find(loader);
        type.protectionDomain = index.objects.find(file.id(body + 3L * file.idBytes));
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
                type.fields.add(new HeapField(type, name, fieldType, Modifier.PRIVATE | Modifier.STATIC, value, null));
            } else if (!fieldType.isPrimitive()) {
                // HotSpot lists its own references, such as <resolved_references>, among the static fields.
                type.internals.add(index.objects.find(file.id(value)));
            }
        });
        return type;
    }

    private DumpedClass addClass(String name, @Nullable DumpedClass superclass, boolean bootstrap) throws IOException {
        if (classes.size() == 1 << CLASS_BITS) {
            throw new IOException("it has too many classes: over " + Words.number(classes.size()));
        }
        Class<?> declaration = declarations.get(name);
        if (declaration == null && LOOKED_UP.matcher(name).matches()) {
            declaration = Class.forName(Object.class.getModule(), name);
        }
        boolean jdk = declaration != null
                ? HeapClass.isJdk(declaration)
                : bootstrap || JDK.matcher(name).lookingAt();
        DumpedClass type = new DumpedClass(classes.size(), name, superclass, declaration, jdk);
        classes.add(type);
        ofClasses.set(type.index, bootstrap && OF_CLASSES.matcher(name).matches());
        if (bootstrap) {
            jdkClasses.putIfAbsent(name, type);
        }
        return type;
    }

    private String layOutClasses(JdkLayout jdk) {
        OptionalLong knownHeader = jdk.arrayHeaderBytes();
        OptionalLong knownReference = jdk.referenceBytes();
        boolean known = knownHeader.isPresent() && knownReference.isPresent();
        if (!known) {
            caveats.add("The dump does not tell how its JVM lays out objects, so sizes assume compressed pointers.");
        }
        int header = (int) knownHeader.orElse(file.idBytes + 8);
        int reference = (int) knownReference.orElse(Integer.BYTES);
        int alignment = known ? Math.clamp(index.objects.alignment(), Long.BYTES, 256) : Long.BYTES;
        classes.forEach(type -> type.layOut(header, reference, alignment));
        return "Sizes are for references of %d bytes, arrays' headers of %d and an alignment of %d, as %s."
                .formatted(
                        reference,
                        header,
                        alignment,
                        known ? "the JVM's constants and addresses in the dump show" : "is usual");
    }

    private void addThread(HprofIndex.ThreadRoot root, JdkLayout jdk) {
        int object = index.objects.find(root.address());
        if (object == NULL) {
            return;
        }
        List<HeapThread.Frame> frames = new ArrayList<>();
        Long trace = index.traces.get(root.trace());
        long depth = trace == null ? 0 : Math.min(file.count(trace + 8), file.count(trace - 4) / file.idBytes);
        for (long i = 0; trace != null && i < depth; i++) {
            int frame = index.frames.find(file.id(trace + 12 + i * file.idBytes));
            frames.add(new HeapThread.Frame(placeAt(frame), new ArrayList<>(), List.of()));
        }
        for (HprofIndex.FrameRoot local : index.localsByThread.getOrDefault(root.serial(), List.of())) {
            if (frames.isEmpty()) {
                frames.add(new HeapThread.Frame(placeAt(0), new ArrayList<>(), List.of()));
            }
            int value = index.objects.find(local.address());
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

    private String className(@Nullable Long id) {
        return HeapClass.typeName(string(id).replace('/', '.').replace("+0x", "/0x"));
    }

    private String string(@Nullable Long id) {
        int number = id == null ? 0 : index.strings.find(id);
        long record = number == 0 ? 0 : index.strings.positionOf(number);
        return number == 0
                ? "unknown"
                : PlainText.line(file.text(
                        record + file.idBytes, Math.min(MAX_NAME_BYTES, file.count(record - 4) - file.idBytes)));
    }
}
