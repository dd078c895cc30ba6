package dev.tensorrepl.holders.jdk;

import static dev.tensorrepl.holders.heap.Heap.NULL;
import static dev.tensorrepl.holders.jdk.JdkLayout.Part.ARENAS;
import static dev.tensorrepl.holders.jdk.JdkLayout.Part.BUFFERS;

import dev.tensorrepl.holders.heap.AddressRange;
import dev.tensorrepl.holders.heap.Heap;
import dev.tensorrepl.holders.heap.HeapClass;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.Buffer;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Finds the memory behind direct buffers, mapped files and arenas. */
public final class JdkMemory {
    /** What frees an allocation. */
    public enum Release {
        BUFFER_CLEANER,
        ARENA_CLOSE,
        AUTOMATIC_ARENA
    }

    /** Memory that is freed as one. */
    public record Allocation(Release release, boolean mapped, List<AddressRange> ranges) {}

    private static final Pattern KNOWN = Pattern.compile(
            "java\\.nio\\.Direct\\w+Buffer\\w*"
                    + "|jdk\\.internal\\.foreign\\.(ArenaImpl|(Native|Mapped)MemorySegmentImpl|(Confined|Shared|Implicit)Session)");

    /** A session's other actions unload a library, or run the user's code. */
    private static final Pattern FREEING_ACTION =
            Pattern.compile("(SegmentFactories|(Native|Mapped)MemorySegmentImpl)\\$\\d+");

    private final JdkLayout jdk;

    JdkMemory(JdkLayout jdk) {
        this.jdk = jdk;
    }

    public static boolean knows(HeapClass type) {
        return type.isJdk && KNOWN.matcher(type.name).matches();
    }

    /** Follows slices and views to the cleaner or the session that owns their memory. Returns null if none does. */
    public int ownerOf(int object) {
        HeapClass type = object == NULL ? null : jdk.heap.classOf(object);
        if (type == null || !type.isJdk) {
            return NULL;
        } else if (type.isA(Buffer.class)) {
            boolean bytes = type.isA("java.nio.DirectByteBuffer");
            int cleaner = bytes ? jdk.reference(BUFFERS, object, "cleaner") : NULL;
            int owner = cleaner != NULL || !knows(type) ? cleaner : ownerOf(jdk.reference(BUFFERS, object, "att"));
            return owner != NULL ? owner : ownerOf(jdk.heap.follow(object, "segment"));
        } else if (!knows(type)) {
            // A segment that wraps a buffer has a session that only refers to it.
            return type.isA(MemorySegment.Scope.class) ? ownerOf(jdk.heap.follow(object, "ref")) : NULL;
        }
        return isSession(type)
                ? object
                : ownerOf(jdk.reference(ARENAS, object, type.isA(Arena.class) ? "session" : "scope"));
    }

    /** Returns what a cleaner or a session would free, or null if it has done so or cannot be read. */
    public @Nullable Allocation allocationOf(int owner) {
        return isSession(jdk.heap.classOf(owner)) ? ofSession(owner) : ofCleaner(owner);
    }

    /** Returns the bytes that a buffer or a segment gives access to. */
    public long visibleBytes(int object) {
        HeapClass type = jdk.heap.classOf(object);
        if (!type.isA(Buffer.class)) {
            return jdk.number(ARENAS, object, "length");
        }
        int elementBytes = switch (type.shortName().replaceAll("Direct|Buffer.*", "")) {
            case "Char", "Short" -> 2;
            case "Int", "Float" -> 4;
            case "Long", "Double" -> 8;
            default -> 1;
        };
        return jdk.number(BUFFERS, object, "capacity") * elementBytes;
    }

    /** Returns the id of the only thread that may close an arena, or 0 if any may. */
    public long confinedTo(int arena) {
        int thread = jdk.reference(ARENAS, arena, "session.owner");
        return thread == NULL ? 0 : jdk.threadId(thread);
    }

    private @Nullable Allocation ofCleaner(int cleaner) {
        Heap heap = jdk.heap;
        // JDK 26 has a new cleaner (JDK-8344332). It leaves its node when it runs, and the old one links to itself.
        boolean old = heap.classOf(cleaner).field("thunk") != null;
        int action = jdk.reference(BUFFERS, cleaner, old ? "thunk" : "action");
        int link = jdk.reference(BUFFERS, cleaner, old ? "prev" : "node");
        // A library may give a buffer a cleaner of its own, whose fields say nothing of the JDK's.
        if (action == NULL || link == (old ? cleaner : NULL) || !heap.classOf(action).isJdk) {
            return null;
        }
        AddressRange range = range(BUFFERS, action, "address", "size");
        boolean mapped = heap.classOf(action).field("fd") != null;
        return range.address() == 0 || !jdk.canRead(BUFFERS)
                ? null
                : new Allocation(Release.BUFFER_CLEANER, mapped, List.of(range));
    }

    private @Nullable Allocation ofSession(int session) {
        Heap heap = jdk.heap;
        List<AddressRange> ranges = new ArrayList<>();
        long mapped = 0;
        int list = jdk.reference(ARENAS, session, "resourceList");
        Set<Integer> seen = new HashSet<>();
        // A confined session keeps its first action apart from the list.
        for (int first : new int[] {heap.follow(list, "cache"), jdk.reference(ARENAS, list, "fst")}) {
            for (int action = first;
                    action != NULL && seen.add(action);
                    action = jdk.reference(ARENAS, action, "next")) {
                if (FREEING_ACTION.matcher(heap.classOf(action).shortName()).matches()) {
                    int unmapper = heap.follow(action, "val$unmapper");
                    AddressRange range = unmapper != NULL
                            ? range(ARENAS, unmapper, "address", "size")
                            : range(ARENAS, action, "val$allocationBase", "val$allocationSize");
                    if (range.address() != 0) {
                        ranges.add(range);
                        mapped += unmapper != NULL ? range.size() : -range.size();
                    }
                }
            }
        }
        // The state is read last, since another thread may be closing the session.
        boolean open = jdk.number(ARENAS, session, "state") >= 0;
        boolean automatic = heap.classOf(session).shortName().equals("ImplicitSession");
        return !open || ranges.isEmpty() || !jdk.canRead(ARENAS)
                ? null
                : new Allocation(automatic ? Release.AUTOMATIC_ARENA : Release.ARENA_CLOSE, mapped > 0, ranges);
    }

    private AddressRange range(JdkLayout.Part part, int owner, String address, String size) {
        return new AddressRange(jdk.number(part, owner, address), jdk.number(part, owner, size));
    }

    private static boolean isSession(HeapClass type) {
        return type.name.endsWith("Session");
    }
}
