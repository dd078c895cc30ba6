package dev.tensorrepl.holders.offheap;

import dev.tensorrepl.common.RawFields;
import dev.tensorrepl.holders.offheap.NativeBlock.Kind;
import dev.tensorrepl.holders.offheap.NativeBlock.Lifetime;
import dev.tensorrepl.holders.offheap.NativeBlock.Range;
import dev.tensorrepl.holders.offheap.NativeBlock.Sort;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Direct buffers, mapped files and arenas, by the private fields of JDK 25. */
final class JdkMemory {
    private static final Sort DIRECT = new Sort(Kind.DIRECT_BUFFER, "direct buffer", Lifetime.COLLECTED, "");

    private static final ClassValue<Boolean> KNOWN = new ClassValue<>() {
        @Override
        protected Boolean computeValue(Class<?> type) {
            return type.getName()
                    .matches(
                            "java\\.nio\\.Direct\\w+Buffer\\w*"
                                    + "|jdk\\.internal\\.foreign\\.(ArenaImpl|(Native|Mapped)MemorySegmentImpl|(Confined|Shared|Implicit)Session)");
        }
    };

    private JdkMemory() {}

    static boolean knows(Class<?> type) {
        return KNOWN.get(type);
    }

    static OffHeap.@Nullable Claim claimOf(Object object, OffHeap all) {
        NativeBlock block = blockOf(object, all);
        if (block == null) {
            return null;
        }
        NativeHandle handle = switch (object) {
            case ByteBuffer buffer -> new NativeHandle(ByteBuffer.class, buffer.capacity());
            case Buffer view ->
                new NativeHandle(
                        Buffer.class,
                        MemorySegment.ofBuffer(view.duplicate().clear()).byteSize());
            case MemorySegment segment -> new NativeHandle(MemorySegment.class, segment.byteSize());
            case Arena arena
            when block.sort.lifetime() == Lifetime.CLOSED ->
                new NativeHandle(
                        Arena.class,
                        LibraryTable.CLOSE,
                        "if (%1$s.scope().isAlive()) %1$s.close()",
                        1,
                        NativeHandle.ALL,
                        RawFields.along(arena.scope(), "owner") instanceof Thread owner ? owner.threadId() : 0);
            default -> new NativeHandle(Object.class, NativeHandle.ALL);
        };
        return new OffHeap.Claim(handle, block, List.of());
    }

    /** Follows slices and views to what owns their memory. */
    private static @Nullable NativeBlock blockOf(@Nullable Object object, OffHeap all) {
        return switch (object) {
            case Buffer buffer -> {
                Object cleaner = RawFields.along(buffer, "cleaner");
                if (cleaner != null) {
                    yield all.blockOf(cleaner, id -> ofCleaner(id, cleaner));
                }
                NativeBlock ofParent = blockOf(RawFields.along(buffer, "att"), all);
                yield ofParent != null ? ofParent : blockOf(RawFields.along(buffer, "segment"), all);
            }
            case MemorySegment segment when knows(segment.getClass()) -> blockOf(segment.scope(), all);
            case Arena arena when knows(arena.getClass()) -> blockOf(arena.scope(), all);
            case MemorySegment.Scope scope
            when knows(scope.getClass()) -> all.blockOf(scope, id -> ofSession(id, scope));
            case MemorySegment.Scope global -> blockOf(RawFields.along(global, "ref"), all);
            case null, default -> null;
        };
    }

    private static @Nullable NativeBlock ofCleaner(long id, Object cleaner) {
        Object action = RawFields.along(cleaner, "thunk");
        // One that has run refers to itself.
        if (action == null || cleaner.equals(RawFields.along(cleaner, "next"))) {
            return null;
        }
        Range range = range(action, "address", "size");
        Sort sort = RawFields.has(action, "fd") ? mapping(Lifetime.COLLECTED) : DIRECT;
        return range == null ? null : new NativeBlock(id, sort, List.of(range));
    }

    private static @Nullable NativeBlock ofSession(long id, MemorySegment.Scope session) {
        List<Range> ranges = new ArrayList<>();
        long mapped = 0;
        // A confined session keeps its first action apart from the list.
        List<Object> cleanups = new ArrayList<>();
        for (String first : session.isAlive() ? List.of("resourceList.cache", "resourceList.fst") : List.<String>of()) {
            for (Object each = RawFields.along(session, first); each != null; each = RawFields.along(each, "next")) {
                cleanups.add(each);
            }
        }
        for (Object cleanup : cleanups) {
            Range mapping = range(cleanup, "val$unmapper.address", "val$unmapper.size");
            Range range = mapping != null ? mapping : range(cleanup, "val$allocationBase", "val$allocationSize");
            if (range != null) {
                ranges.add(range);
                mapped += mapping != null ? range.size() : -range.size();
            }
        }
        boolean automatic = session.getClass().getSimpleName().equals("ImplicitSession");
        Lifetime lifetime = automatic ? Lifetime.COLLECTED : Lifetime.CLOSED;
        Sort sort = mapped > 0
                ? mapping(lifetime)
                : new Sort(Kind.ARENA, automatic ? "automatic arena" : "arena", lifetime, "");
        return ranges.isEmpty() ? null : new NativeBlock(id, sort, ranges);
    }

    private static Sort mapping(Lifetime lifetime) {
        return new Sort(Kind.MAPPED_FILE, "mapped file", lifetime, "");
    }

    private static @Nullable Range range(Object owner, String address, String size) {
        return RawFields.along(owner, address) instanceof Long start
                        && start != 0
                        && RawFields.along(owner, size) instanceof Long bytes
                ? new Range(start, bytes)
                : null;
    }
}
