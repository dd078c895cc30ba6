package dev.tensorrepl.holders.offheap;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.holders.heap.AddressRange;
import dev.tensorrepl.holders.heap.Heap;
import dev.tensorrepl.holders.heap.HeapClass;
import dev.tensorrepl.holders.jdk.HotSpot;
import dev.tensorrepl.holders.jdk.JdkLayout;
import dev.tensorrepl.holders.live.LiveHeap;
import dev.tensorrepl.holders.offheap.NativeBlock.Kind;
import dev.tensorrepl.holders.offheap.NativeBlock.Lifetime;
import dev.tensorrepl.holders.offheap.NativeBlock.Sort;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The native blocks that the JVM keeps for a program's threads and class loaders. The objects that use them are
 * ordinary ones in every other way, so paths go on through them.
 */
public final class JvmMemory {
    public static final Sort THREAD = new Sort(Kind.THREADS, "thread", Lifetime.THREAD, "");
    public static final Sort BUFFER_CACHE = new Sort(Kind.DIRECT_BUFFER, "thread", Lifetime.THREAD, "");
    public static final Sort LOADER = new Sort(Kind.METASPACE, "class loader", Lifetime.COLLECTED, "");
    /** The C heap grows by about this much for each idle thread. */
    public static final long THREAD_DATA = 4 * Bytes.KIB;

    /** About this much of an idle thread's stack is resident. It stands in for a stack that cannot be found. */
    private static final long USUAL_STACK = 48 * Bytes.KIB;
    /** Loading classes and compiling cells leave less than this in a thread's cache of I/O buffers. */
    private static final long USUAL_BUFFERS = Bytes.MIB;

    private final JdkLayout jdk;
    private final Heap heap;
    private final OffHeap offHeap;
    private final Predicate<HeapClass> isUsers;
    private final HotSpot hotSpot = new HotSpot();
    /** The key is a pool, or a thread that works for none. */
    private final Map<Integer, List<NativeBlock>> ofThreads = new HashMap<>();

    private final Set<HeapClass> threadOwners = new HashSet<>();
    private final IdentityHashMap<ClassLoader, Boolean> unloadable = new IdentityHashMap<>();

    /** @param isUsers whether a class that is not the JDK's is part of the program */
    public JvmMemory(JdkLayout jdk, OffHeap offHeap, Predicate<HeapClass> isUsers) {
        this.jdk = jdk;
        this.heap = jdk.heap;
        this.offHeap = offHeap;
        this.isUsers = isUsers;
        // The loaders of the code that is running stay, whatever refers to them.
        StackWalker.getInstance(StackWalker.Option.RETAIN_CLASS_REFERENCE)
                .forEach(frame -> withParents(frame.getDeclaringClass().getClassLoader())
                        .forEach(loader -> unloadable.put(loader, false)));
        withParents(ClassLoader.getSystemClassLoader()).forEach(loader -> unloadable.put(loader, false));
    }

    /** Makes the blocks of a thread. Those that the JVM or the REPL would have anyway count only large I/O buffers. */
    public List<NativeBlock> addThread(int thread) {
        long address = jdk.threads.addressOf(thread);
        if (address == 0) {
            return List.of();
        }
        List<NativeBlock> blocks = new ArrayList<>();
        int cache = jdk.threads.bufferCacheOf(thread);
        List<AddressRange> buffers = cache == Heap.NULL ? List.of() : jdk.threads.cachedBuffers(cache);
        boolean ofProgram = isStartedByProgram(thread);
        if (buffers.stream().mapToLong(AddressRange::size).sum() > (ofProgram ? 0 : USUAL_BUFFERS)) {
            blocks.add(offHeap.blockOf(cache, id -> new NativeBlock(id, BUFFER_CACHE, buffers)));
        }
        if (ofProgram) {
            Optional<AddressRange> stack = heap.process().flatMap(process -> hotSpot.stackOf(process, address));
            List<AddressRange> ranges =
                    List.of(stack.orElse(new AddressRange(0, USUAL_STACK)), new AddressRange(0, THREAD_DATA));
            blocks.add(offHeap.blockOf(thread, id -> new NativeBlock(id, THREAD, ranges)));
            int pool = jdk.threads.poolOf(thread);
            int owner = pool == Heap.NULL ? thread : pool;
            ofThreads.computeIfAbsent(owner, _ -> new ArrayList<>()).addAll(blocks);
            threadOwners.add(heap.classOf(owner));
        }
        return blocks;
    }

    /** Returns whether {@link #isUsedBy} may be true for a class's objects, once all threads have been added. */
    public boolean mayBeUsedBy(HeapClass type) {
        return threadOwners.contains(type)
                || type.isA(ClassLoader.class)
                || type.isA(Class.class)
                || isUnloadable(type);
    }

    /** Returns whether an object may have blocks, which is quick to tell. The id may be temporary. */
    public boolean isUsedBy(int object) {
        return ofThreads.containsKey(heap.find(object)) || !loadersOf(object).isEmpty();
    }

    public List<NativeBlock> blocksOf(int object) {
        List<NativeBlock> blocks = new ArrayList<>(ofThreads.getOrDefault(object, List.of()));
        loadersOf(object).stream()
                .map(this::metaspaceOf)
                .filter(Objects::nonNull)
                .forEach(blocks::add);
        return blocks;
    }

    /** Returns whether a class would go with its loader, once nothing else referred to either. */
    public boolean isUnloadable(HeapClass type) {
        ClassLoader loader = type.declaration == null ? null : type.declaration.getClassLoader();
        return loader != null && isUnloadable(loader);
    }

    private boolean isStartedByProgram(int thread) {
        return !jdk.threads.isOfJvm(thread)
                && IntStream.of(thread, jdk.taskOf(thread))
                        .filter(object -> object != Heap.NULL)
                        .mapToObj(heap::classOf)
                        .allMatch(type -> type.isJdk || isUsers.test(type));
    }

    /** An object keeps its class, a class its loader, and a loader its parent. */
    private List<ClassLoader> loadersOf(int object) {
        if (!(heap instanceof LiveHeap live)) {
            return List.of();
        }
        Object value = live.objectOf(object);
        ClassLoader ofClass = (value instanceof Class<?> itself ? itself : value.getClass()).getClassLoader();
        ClassLoader own = value instanceof ClassLoader itself ? itself : null;
        // Nearly all objects end here, so that they cost no stream.
        if ((ofClass == null || !isUnloadable(ofClass)) && (own == null || !isUnloadable(own))) {
            return List.of();
        }
        return Stream.concat(withParents(own), withParents(ofClass))
                .filter(this::isUnloadable)
                .toList();
    }

    private boolean isUnloadable(ClassLoader loader) {
        return heap instanceof LiveHeap live
                && unloadable.computeIfAbsent(loader, _ -> {
                    HeapClass type = heap.classOf(live.idOf(loader));
                    return type.isJdk || isUsers.test(type);
                });
    }

    private @Nullable NativeBlock metaspaceOf(ClassLoader loader) {
        return offHeap.blockOf(((LiveHeap) heap).idOf(loader), id -> {
            long bytes = hotSpot.metaspaceOf(loader);
            return bytes == 0 ? null : new NativeBlock(id, LOADER, List.of(new AddressRange(0, bytes)));
        });
    }

    private static Stream<ClassLoader> withParents(@Nullable ClassLoader loader) {
        return Stream.iterate(loader, Objects::nonNull, ClassLoader::getParent);
    }
}
