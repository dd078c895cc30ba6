package dev.tensorrepl.magics.holders;

import static java.util.Objects.requireNonNull;

import com.sun.management.HotSpotDiagnosticMXBean;
import dev.tensorrepl.memory.Buffer;
import dev.tensorrepl.memory.Bytes;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.lang.ref.Reference;
import java.lang.ref.SoftReference;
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
import java.util.regex.Pattern;
import java.util.stream.LongStream;
import shark.CloseableHeapGraph;
import shark.GcRoot;
import shark.HeapGraph;
import shark.HeapObject;
import shark.HeapValue;
import shark.HprofHeapGraph;
import shark.HprofIndex;

/** Finds the buffers that stacks and native code hold, which only a heap dump shows. */
final class HeapDump {
    /** Stands for native code where a thread's id is expected. */
    static final long NATIVE = -1;

    private static final long LARGEST_HEAP = 2 * Bytes.GIB;
    private static final Pattern PLUMBING = Pattern.compile(
            "(dev\\.tensorrepl\\.(session|magics|repl)|org\\.jline|jdk\\.jshell|com\\.sun\\.tools)\\..*");

    private final HeapGraph heap;
    private final Runnable checkInterrupt;

    private HeapDump(HeapGraph heap, Runnable checkInterrupt) {
        this.heap = heap;
        this.checkInterrupt = checkInterrupt;
    }

    /** The addresses of the buffers that each of these threads holds, by its id. */
    static Map<Long, Set<Long>> buffersByThread(Set<Long> threadIds, Runnable checkInterrupt) throws IOException {
        if (Runtime.getRuntime().totalMemory() - Runtime.getRuntime().freeMemory() > LARGEST_HEAP) {
            throw new IOException("the Java heap is over " + Bytes.format(LARGEST_HEAP));
        }
        Path folder = Files.createTempDirectory("tensor-repl");
        Path file = folder.resolve("heap.hprof");
        try {
            ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class).dumpHeap(file.toString(), true);
            checkInterrupt.run();
            try (CloseableHeapGraph heap = HprofHeapGraph.Companion.openHeapGraph(
                    file.toFile(), null, HprofIndex.Companion.defaultIndexedGcRootTags())) {
                return new HeapDump(heap, checkInterrupt).search(threadIds);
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
        Map<Long, Set<Long>> buffers = new HashMap<>();
        starts.forEach((owner, objects) -> buffers.put(owner, buffersFrom(objects)));
        return buffers;
    }

    private Set<Long> buffersFrom(List<Long> starts) {
        Set<Long> addresses = new HashSet<>();
        Set<Long> seen = new HashSet<>(starts);
        Deque<Long> queue = new ArrayDeque<>(seen);
        while (!queue.isEmpty()) {
            checkInterrupt.run();
            HeapObject object = heap.findObjectByIdOrNull(queue.remove());
            if (object instanceof HeapObject.HeapObjectArray array) {
                LongStream.of(array.readRecord().getElementIds())
                        .filter(seen::add)
                        .forEach(queue::add);
            } else if (object instanceof HeapObject.HeapInstance instance) {
                if (instance.getInstanceClassName().equals(Buffer.class.getName())) {
                    if (requireNonNull(field(instance, Buffer.class, "state").getAsInt()) >= 0) {
                        addresses.add(longField(instance, Buffer.class, "address"));
                    }
                } else {
                    references(instance).stream().filter(seen::add).forEach(queue::add);
                }
            }
        }
        return addresses;
    }

    private static List<Long> references(HeapObject.HeapInstance instance) {
        List<Long> references = new ArrayList<>();
        if (PLUMBING.matcher(instance.getInstanceClassName()).matches()
                || instance.instanceOf(ClassLoader.class.getName())) {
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
        return requireNonNull(field(instance, owner, name).getAsLong());
    }

    private static HeapValue field(HeapObject.HeapInstance instance, Class<?> owner, String name) {
        return requireNonNull(instance.get(owner.getName(), name)).getValue();
    }
}
