package dev.tensorrepl.holders;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.groupingBy;

import com.sun.management.HotSpotDiagnosticMXBean;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.lang.ref.Reference;
import java.lang.ref.SoftReference;
import java.lang.reflect.Field;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.LongStream;
import shark.CloseableHeapGraph;
import shark.GcRoot;
import shark.HeapGraph;
import shark.HeapObject;
import shark.HprofHeapGraph;
import shark.HprofIndex;

/** Finds the targets that stacks and native code hold, which only a heap dump shows. */
final class HeapDump {
    /** Stands for native code where a thread's id is expected. */
    static final long NATIVE = -1;

    private static final long MAX_HEAP_GIB = 2;

    private final HeapGraph heap;
    private final HeapModel model;
    private final Field targetId;
    private final Set<String> plumbing = new HashSet<>();

    private HeapDump(HeapGraph heap, HeapModel model) {
        this.heap = heap;
        this.model = model;
        this.targetId = model.targetIdField().orElseThrow();
        // A dump has only names, and the user may have loaded another version of a library that plumbing uses.
        Map<Origin, List<Class<?>>> classes = model.loadedClasses().stream()
                .filter(type -> !Origin.isJdk(type))
                .collect(groupingBy(model::originOf));
        classes.getOrDefault(Origin.PLUMBING, List.of()).forEach(type -> plumbing.add(type.getName()));
        classes.getOrDefault(Origin.USER, List.of()).forEach(type -> plumbing.remove(type.getName()));
    }

    /** The targets that each of these threads holds, by its id. */
    static Map<Long, Set<Long>> targetsByThread(Set<Long> threadIds, HeapModel model) throws IOException {
        if (Runtime.getRuntime().totalMemory() - Runtime.getRuntime().freeMemory() > MAX_HEAP_GIB << 30) {
            throw new IOException("the Java heap is over " + MAX_HEAP_GIB + " GiB");
        }
        Path folder = Files.createTempDirectory("tensor-repl");
        Path file = folder.resolve("heap.hprof");
        try {
            ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class).dumpHeap(file.toString(), true);
            model.checkInterrupt();
            try (CloseableHeapGraph heap = HprofHeapGraph.Companion.openHeapGraph(
                    file.toFile(), null, HprofIndex.Companion.defaultIndexedGcRootTags())) {
                return new HeapDump(heap, model).search(threadIds);
            }
        } finally {
            Files.deleteIfExists(file);
            Files.deleteIfExists(folder);
        }
    }

    private Map<Long, Set<Long>> search(Set<Long> threadIds) {
        Map<Integer, Long> idsBySerial = new HashMap<>();
        for (GcRoot root : heap.getGcRoots()) {
            if (root instanceof GcRoot.ThreadObject thread
                    && heap.findObjectByIdOrNull(thread.getId()) instanceof HeapObject.HeapInstance instance) {
                idsBySerial.put(thread.getThreadSerialNumber(), longField(instance, Thread.class, "tid"));
            }
        }
        Map<Long, List<Long>> starts = new HashMap<>();
        for (GcRoot root : heap.getGcRoots()) {
            Long owner = switch (root) {
                case GcRoot.JavaFrame frame -> idsBySerial.get(frame.getThreadSerialNumber());
                case GcRoot.JniGlobal _ -> Long.valueOf(NATIVE);
                default -> null;
            };
            if (owner != null && threadIds.contains(owner)) {
                starts.computeIfAbsent(owner, _ -> new ArrayList<>()).add(root.getId());
            }
        }
        Map<Long, Set<Long>> targets = new HashMap<>();
        starts.forEach((owner, objects) -> targets.put(owner, targetsFrom(objects)));
        return targets;
    }

    private Set<Long> targetsFrom(List<Long> starts) {
        Set<Long> ids = new HashSet<>();
        Set<Long> seen = new HashSet<>(starts);
        Deque<Long> queue = new ArrayDeque<>(seen);
        while (!queue.isEmpty()) {
            model.checkInterrupt();
            HeapObject object = heap.findObjectByIdOrNull(queue.remove());
            if (object instanceof HeapObject.HeapObjectArray array) {
                LongStream.of(array.readRecord().getElementIds())
                        .filter(seen::add)
                        .forEach(queue::add);
            } else if (object instanceof HeapObject.HeapInstance instance) {
                if (instance.getInstanceClassName()
                        .equals(targetId.getDeclaringClass().getName())) {
                    ids.add(longField(instance, targetId.getDeclaringClass(), targetId.getName()));
                } else {
                    references(instance).stream().filter(seen::add).forEach(queue::add);
                }
            }
        }
        return ids;
    }

    private List<Long> references(HeapObject.HeapInstance instance) {
        List<Long> references = new ArrayList<>();
        if (plumbing.contains(instance.getInstanceClassName()) || instance.instanceOf(ClassLoader.class.getName())) {
            return references;
        }
        instance.readFields().iterator().forEachRemaining(field -> {
            String owner = field.getDeclaringClass().getName();
            boolean ignored = owner.equals(Thread.class.getName())
                    || (owner.equals(Reference.class.getName()) && !instance.instanceOf(SoftReference.class.getName()));
            Long target = field.getValue().getAsNonNullObjectId();
            if (target != null && !ignored) {
                references.add(target);
            }
        });
        return references;
    }

    private static long longField(HeapObject.HeapInstance instance, Class<?> owner, String name) {
        return requireNonNull(
                requireNonNull(instance.get(owner.getName(), name)).getValue().getAsLong());
    }
}
