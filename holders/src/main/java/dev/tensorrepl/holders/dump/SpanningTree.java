package dev.tensorrepl.holders.dump;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.holders.census.Guide;
import dev.tensorrepl.holders.heap.Heap;
import dev.tensorrepl.holders.heap.HeapClass;
import dev.tensorrepl.holders.heap.HeapField;
import dev.tensorrepl.holders.heap.HeapThread;
import dev.tensorrepl.holders.jdk.JdkLayout;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The shortest ways from a dump's roots to all its live objects, found breadth first. It tells live objects from dead
 * ones, and how much lies below each root. The tree itself is never stored: an object's children are next to each other
 * in the queue, so going through that backward adds up the weights in its place.
 */
public final class SpanningTree implements Guide {
    /** A way that is longer says nothing to a reader. */
    private static final int MAX_DEPTH = 48;

    /** An object is large if this much lies below it, and a thousandth of the whole. */
    private static final long LEAST_LARGE = 256 * Bytes.KIB;

    private static final long LEAST_NAMED = 32 * Bytes.KIB;

    /** What a target adds to the weights, for its native memory. */
    private static final long TARGET_WEIGHT = 4 * Bytes.KIB;

    /** HotSpot adds about this much to each object of {@link Class}, for fields that a dump does not list. */
    private static final int HIDDEN_IN_CLASS = 32;

    private static final int STEPS_BETWEEN_REPORTS = 1 << 15;

    /**
     * A reference from outside the tree. With no field and no thread, it is the JVM's own or that of native code.
     *
     * @param field a static one, or one that no search follows, as those of a class loader are
     * @param frame the call that has it in a local variable; null for the thread's own object
     */
    public record Start(
            int value,
            @Nullable HeapField field,
            @Nullable HeapThread thread,
            @Nullable StackTraceElement frame) {}

    /** The fields of a class that searches follow, and the others that keep objects alive. */
    private static final class Traits {
        final DumpedClass type;
        final HeapField[] followed;
        final HeapField[] others;
        final boolean target;
        final boolean special;

        Traits(DumpedClass type, JdkLayout jdk, boolean target) {
            this.type = type;
            this.target = target;
            this.followed = jdk.strongFields(type).toArray(HeapField[]::new);
            this.others = jdk.unfollowedFields(type).toArray(HeapField[]::new);
            this.special = type.isA(Class.class) || type.isA(ClassLoader.class) || type.isA(ThreadLocal.class);
        }
    }

    private final DumpedHeap heap;
    private final JdkLayout jdk;
    private final Predicate<HeapClass> isTarget;
    private final Map<Integer, List<Integer>> threadLocals = new HashMap<>();
    private final Progress progress;
    private final @Nullable Traits[] traits;
    private final Map<Integer, List<Integer>> classesByLoader = new HashMap<>();
    private final List<Start> starts = new ArrayList<>();
    private final List<Integer> unnamed = new ArrayList<>();

    // These are by id.
    private final BitSet live;
    private final BitSet withOthers = new BitSet();
    private final BitSet heavy = new BitSet();
    private final BitSet toTargets = new BitSet();
    private final BitSet landmarks = new BitSet();
    private final BitSet toLandmarks = new BitSet();

    // These are by the place in the queue.
    private final BitSet parents = new BitSet();
    private final BitSet firstChildren = new BitSet();
    private final BitSet roots = new BitSet();
    private final BitSet deep = new BitSet();
    private int[] queue;

    private int head;
    private int tail;
    private boolean followsOthers;
    private long liveBytes;
    private long liveObjects;

    /** Searches a heap. The test says which classes' objects may have native memory. */
    public SpanningTree(DumpedHeap heap, JdkLayout jdk, Predicate<HeapClass> isTarget, Progress progress) {
        this.heap = heap;
        this.jdk = jdk;
        this.isTarget = isTarget;
        this.progress = progress;
        this.traits = new Traits[heap.classes().size()];
        this.queue = new int[heap.count()];
        this.live = new BitSet(heap.count() + 1);
        heap.classesByObject()
                .forEach((object, type) -> classesByLoader
                        .computeIfAbsent(type.loader, _ -> new ArrayList<>())
                        .add(object));
        for (HeapThread thread : heap.threads()) {
            jdk.threadLocals(thread.object())
                    .forEach(entry -> threadLocals
                            .computeIfAbsent(entry.key(), _ -> new ArrayList<>())
                            .add(entry.value()));
        }
        search();
        weigh();
        queue = new int[0];
    }

    /** Returns the static fields of the live classes, the threads, and those other roots that alone lead to their objects. */
    public List<Start> starts() {
        return starts;
    }

    /** Returns whether a live object is on the shortest way to many bytes, or to a target. */
    public boolean matters(int object) {
        return heavy.get(object) || toTargets.get(object);
    }

    public void leaveUnnamed(int value) {
        unnamed.add(value);
    }

    public long liveBytes() {
        return liveBytes;
    }

    public long liveObjects() {
        return liveObjects;
    }

    /** Returns the objects that a collection would free. */
    public IntStream dead() {
        return IntStream.iterate(
                live.nextClearBit(1), object -> object <= heap.count(), object -> live.nextClearBit(object + 1));
    }

    public boolean isLive(int object) {
        return live.get(object);
    }

    @Override
    public boolean isLandmark(int object) {
        return landmarks.get(object);
    }

    @Override
    public boolean leadsToLandmark(int object) {
        return toLandmarks.get(object);
    }

    @Override
    public boolean leadsToTarget(int object) {
        return toTargets.get(object);
    }

    @Override
    public List<Integer> unnamedRoots() {
        return unnamed;
    }

    /** Roots come in the order in which a reader would want them named. */
    private void search() {
        for (HeapThread thread : heap.threads()) {
            addLoader(heap.follow(thread.object(), "contextClassLoader"));
        }
        addLoader(Heap.NULL);
        heap.threads().forEach(thread -> add(new Start(thread.object(), null, thread, null)));
        addIfNew(new Start(jdk.threads.finalizerQueue(), null, null, null));
        drain();
        for (HeapThread thread : heap.threads()) {
            // A call's arguments are its caller's variables first.
            for (HeapThread.Frame frame : thread.frames().get().reversed()) {
                frame.locals().forEach(value -> addIfNew(new Start(value, null, thread, frame.place())));
                drain();
            }
        }
        heap.heldByNativeCode().forEach(value -> addIfNew(new Start(value, null, null, null)));
        drain();
        followsOthers = true;
        for (int object = withOthers.nextSetBit(0); object >= 0; object = withOthers.nextSetBit(object + 1)) {
            for (HeapField field : traitsOf(object).others) {
                addIfNew(new Start(heap.peek(object, field), field, null, null));
            }
        }
        heap.keptByJvm().forEach(value -> addIfNew(new Start(value, null, null, null)));
        heap.classesByObject().forEach((object, type) -> {
            if (live.get(object)) {
                type.internals.forEach(this::addRoot);
                addRoot(type.protectionDomain);
            }
        });
        drain();
    }

    /** A loader keeps its classes, and they keep their static fields. */
    private void addLoader(int loader) {
        addRoot(loader);
        for (int object : requireNonNullElse(classesByLoader.remove(loader), List.<Integer>of())) {
            addRoot(object);
            DumpedClass type = requireNonNull(heap.classesByObject().get(object));
            liveBytes += HIDDEN_IN_CLASS;
            for (HeapField field : type.fields) {
                liveBytes += field.isStatic ? field.isPrimitive ? DumpedClass.bytesOf(field.type) : Integer.BYTES : 0;
                if (field.isStatic && !field.isPrimitive && !JdkLayout.hasWeakStatics(type)) {
                    add(new Start(heap.peek(Heap.NULL, field), field, null, null));
                }
            }
        }
    }

    private void add(Start start) {
        if (start.value != Heap.NULL) {
            starts.add(start);
            addRoot(start.value);
        }
    }

    private void addIfNew(Start start) {
        if (!live.get(start.value)) {
            add(start);
        }
    }

    private void addRoot(int object) {
        if (enqueue(object)) {
            roots.set(tail - 1);
        }
    }

    private boolean enqueue(int object) {
        if (object == Heap.NULL || live.get(object)) {
            return false;
        }
        live.set(object);
        queue[tail++] = object;
        return true;
    }

    private void drain() {
        for (int depth = 0; head < tail; depth++) {
            if (depth > MAX_DEPTH) {
                deep.set(head, tail);
            }
            for (int end = tail; head < end; head++) {
                read(queue[head]);
                if (head % STEPS_BETWEEN_REPORTS == 0) {
                    progress.report("Finding the live objects", head, queue.length);
                }
            }
        }
    }

    private void read(int object) {
        Traits of = traitsOf(object);
        int first = tail;
        int length = of.type.isArray ? heap.length(object) : 0;
        liveBytes += of.type.shallowSize(length);
        liveObjects++;
        for (int i = 0; of.type.isObjectArray && i < length; i++) {
            enqueue(heap.peekElement(object, i));
        }
        for (HeapField field : of.followed) {
            enqueue(heap.peek(object, field));
        }
        for (int i = 0; i < of.others.length; i++) {
            if (followsOthers) {
                enqueue(heap.peek(object, of.others[i]));
            } else {
                withOthers.set(object);
            }
        }
        if (of.special) {
            threadLocals.getOrDefault(object, List.of()).forEach(this::enqueue);
        }
        if (tail > first) {
            parents.set(head);
            firstChildren.set(first);
        }
        if (of.special) {
            addLoader(heap.asClass(object) instanceof DumpedClass type ? type.loader : object);
        }
    }

    private Traits traitsOf(int object) {
        DumpedClass type = heap.typeOf(object);
        Traits known = traits[type.index];
        if (known == null) {
            known = new Traits(type, jdk, isTarget.test(type));
            traits[type.index] = known;
            // An object keeps its class, and so its loader.
            addRoot(type.loader);
        }
        return known;
    }

    /** Replaces each id in the queue with the bits of its weight, which is negative above a target. */
    private void weigh() {
        float large = (float) Math.max(LEAST_LARGE, liveBytes / 1000);
        Map<Integer, Integer> largeAt = new HashMap<>();
        Map<Integer, Integer> parentOf = new HashMap<>();
        int child = tail;
        for (int place = tail - 1; place >= 0; place--) {
            int object = queue[place];
            Traits of = traitsOf(object);
            boolean target = of.target;
            double weight = (double)
                    (of.type.shallowSize(of.type.isArray ? heap.length(object) : 0) + (target ? TARGET_WEIGHT : 0));
            for (boolean more = parents.get(place); more; more = !firstChildren.get(child)) {
                float below = roots.get(--child) ? 0 : Float.intBitsToFloat(queue[child]);
                target |= below < 0;
                weight += Math.abs(below);
                if (Math.abs(below) >= large && !deep.get(child)) {
                    parentOf.put(requireNonNull(largeAt.remove(child)), object);
                }
            }
            queue[place] = Float.floatToRawIntBits((float) (target ? -weight : weight));
            if (target) {
                toTargets.set(object);
            }
            if (weight >= LEAST_NAMED) {
                heavy.set(object);
            }
            if ((float) weight >= large && !deep.get(place)) {
                largeAt.put(place, object);
            }
            if (place % STEPS_BETWEEN_REPORTS == 0) {
                progress.report("Weighing the objects", tail - place, tail);
            }
        }
        parentOf.keySet().forEach(object -> markIfInAField(object, parentOf));
    }

    /** The nodes of the program's own lists and trees are in fields too, but only the first is worth a name. */
    private void markIfInAField(int object, Map<Integer, Integer> parentOf) {
        List<Integer> way =
                Stream.iterate(object, Objects::nonNull, parentOf::get).toList();
        HeapClass owner = heap.classOf(way.get(1));
        HeapClass type = heap.classOf(object);
        long owners =
                way.stream().filter(each -> heap.classOf(each).equals(owner)).count();
        if (!owner.isJdk && !owner.isArray && !type.equals(owner) && owners <= 2) {
            way.forEach(landmarks::set);
            way.stream().skip(1).forEach(toLandmarks::set);
        }
    }
}
