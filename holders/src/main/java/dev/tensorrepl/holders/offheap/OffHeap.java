package dev.tensorrepl.holders.offheap;

import dev.tensorrepl.holders.heap.Description;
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
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** The native blocks that one search has met. */
public final class OffHeap {
    /** This leads from an object of a library to those inside it. A path ends where the library begins. */
    static final Description.Link INNER = new Description.Link("", Integer.MAX_VALUE - 2);

    /** This leads on from a scope to those around it, or from a closed owner to what it once belonged to. */
    public static final Description.Link FAR = new Description.Link(" -> ...", Integer.MAX_VALUE);

    /**
     * What an object has to do with native memory.
     *
     * @param block the one that it stands for, if any
     * @param references the objects through which it may have others
     */
    public record Claim(
            @Nullable NativeHandle handle, @Nullable NativeBlock block, List<Description.Reference> references) {}

    private final JdkLayout jdk;
    private final LibraryMemory libraries;
    private final Owners owners;
    private final Map<Integer, NativeBlock> byOwner = new LinkedHashMap<>();

    /** Owners are looked for among the classes that {@code isUsers} accepts, which are those of the program and its libraries. */
    public OffHeap(JdkLayout jdk, Predicate<HeapClass> isUsers, Runnable checkInterrupt) {
        this.jdk = jdk;
        this.libraries = new LibraryMemory(jdk, this);
        this.owners = new Owners(jdk, isUsers, checkInterrupt, this);
    }

    /** Leads from an owner back to the scope that has it among its members. Closing the owner leaves that scope open. */
    static Description.Link toScope(String label) {
        return new Description.Link(label, Integer.MAX_VALUE - 1);
    }

    public static boolean isToScope(Description.@Nullable Link link) {
        return link != null && link.rank() > INNER.rank();
    }

    /** Returns whether {@link #claimOf} may have something to say of a class's objects. */
    public boolean knows(HeapClass type) {
        return (type.isJdk ? JdkMemory.knows(type) : libraries.knows(type)) || owners.mayOwn(type);
    }

    /** Returns null for an object that is to be read as any other. Its class has to be a known one. */
    public @Nullable Claim claimOf(int object) {
        HeapClass type = jdk.heap.classOf(object);
        if (JdkMemory.knows(type)) {
            int owner = jdk.memory.ownerOf(object);
            NativeBlock block = owner == Heap.NULL ? null : blockOf(owner, id -> jdkBlock(id, owner));
            return block == null ? null : new Claim(jdkHandle(object, type, block), block, List.of());
        }
        Claim exact = type.isJdk ? null : libraries.claimOf(object);
        if (exact == null || exact.block != null || !libraries.mayOwnMore(type)) {
            return exact != null ? exact : owners.claimOf(object);
        }
        Claim general = owners.claimOf(object);
        return new Claim(exact.handle, general == null ? null : general.block, exact.references);
    }

    /** Returns whether an object has native memory that a call could free. */
    public boolean isOpen(int object) {
        Claim claim = knows(jdk.heap.classOf(object)) ? claimOf(object) : null;
        return claim != null
                && claim.handle != null
                && !claim.handle.call().isEmpty()
                && (claim.block != null || owners.claimOf(object) != null);
    }

    /** The blocks that an object has itself or wraps, which are none once it is closed. */
    public List<NativeBlock> blocksOf(int object) {
        Claim claim = knows(jdk.heap.classOf(object)) ? claimOf(object) : null;
        return claim == null ? List.of() : claim.block != null ? List.of(claim.block) : owners.blocksOf(object);
    }

    /** Follows the pointers of the owners that have been met, to find their memory. */
    public void measure() {
        owners.measure();
    }

    /** Returns whether the fields of an object or of its scope give its memory exactly, so that no pointer need be followed. */
    boolean hasOwnMemory(int object) {
        HeapClass type = jdk.heap.classOf(object);
        if (JdkMemory.knows(type)) {
            return claimOf(object) != null;
        }
        Claim exact = type.isJdk ? null : libraries.claimOf(object);
        return exact != null && (exact.block != null || !libraries.mayOwnMore(type));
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
