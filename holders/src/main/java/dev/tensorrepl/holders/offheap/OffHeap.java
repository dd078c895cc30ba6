package dev.tensorrepl.holders.offheap;

import dev.tensorrepl.holders.heap.Heap;
import dev.tensorrepl.holders.heap.HeapClass;
import dev.tensorrepl.holders.jdk.JdkLayout;
import dev.tensorrepl.holders.jdk.JdkMemory;
import dev.tensorrepl.holders.offheap.NativeBlock.Kind;
import dev.tensorrepl.holders.offheap.NativeBlock.Lifetime;
import dev.tensorrepl.holders.offheap.NativeBlock.Sort;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The native blocks that one search has met. */
public final class OffHeap {
    /**
     * What an object has to do with native memory.
     *
     * @param block the one that it stands for, if any
     * @param inner the objects through which it may have others
     */
    public record Claim(
            @Nullable NativeHandle handle, @Nullable NativeBlock block, List<Integer> inner) {}

    private final JdkLayout jdk;
    private final LibraryMemory libraries;
    private final Map<Integer, NativeBlock> byOwner = new LinkedHashMap<>();

    public OffHeap(JdkLayout jdk) {
        this.jdk = jdk;
        this.libraries = new LibraryMemory(jdk, this);
    }

    /** Returns whether {@link #claimOf} may have something to say of a class's objects. */
    public boolean knows(HeapClass type) {
        return type.isJdk ? JdkMemory.knows(type) : libraries.knows(type);
    }

    /** Returns null for an object that is to be read as any other. Its class has to be a known one. */
    public @Nullable Claim claimOf(int object) {
        HeapClass type = jdk.heap.classOf(object);
        if (!type.isJdk) {
            return libraries.claimOf(object);
        }
        int owner = jdk.memory.ownerOf(object);
        NativeBlock block = owner == Heap.NULL ? null : blockOf(owner, id -> jdkBlock(id, owner));
        return block == null ? null : new Claim(jdkHandle(object, type, block), block, List.of());
    }

    public Collection<NativeBlock> blocks() {
        return byOwner.values();
    }

    /** Returns the same block each time for one owner, or null if that has no memory. */
    @Nullable
    NativeBlock blockOf(int owner, Function<Long, @Nullable NativeBlock> make) {
        NativeBlock block = byOwner.get(owner);
        if (block == null) {
            block = make.apply(-1L - byOwner.size());
            if (block != null) {
                byOwner.put(owner, block);
            }
        }
        return block;
    }

    private @Nullable NativeBlock jdkBlock(long id, int owner) {
        JdkMemory.Allocation memory = jdk.memory.allocationOf(owner);
        if (memory == null) {
            return null;
        }
        Sort sort = switch (memory.release()) {
            case BUFFER_CLEANER -> new Sort(Kind.DIRECT_BUFFER, "direct buffer", Lifetime.COLLECTED, "");
            case AUTOMATIC_ARENA -> new Sort(Kind.ARENA, "automatic arena", Lifetime.COLLECTED, "");
            case ARENA_CLOSE -> new Sort(Kind.ARENA, "arena", Lifetime.CLOSED, "");
        };
        return new NativeBlock(
                id,
                memory.mapped() ? new Sort(Kind.MAPPED_FILE, "mapped file", sort.lifetime(), "") : sort,
                memory.ranges());
    }

    private NativeHandle jdkHandle(int object, HeapClass type, NativeBlock block) {
        if (type.isA(Arena.class) && block.sort.lifetime() == Lifetime.CLOSED) {
            return new NativeHandle(
                    Arena.class.getName(),
                    LibraryTable.CLOSE,
                    "if (%1$s.scope().isAlive()) %1$s.close()",
                    1,
                    NativeHandle.ALL,
                    jdk.memory.confinedTo(object));
        }
        for (Class<?> api : List.of(ByteBuffer.class, Buffer.class, MemorySegment.class)) {
            if (type.isA(api)) {
                return new NativeHandle(api, jdk.memory.visibleBytes(object));
            }
        }
        return new NativeHandle(Object.class, NativeHandle.ALL);
    }
}
