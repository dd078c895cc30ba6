package dev.tensorrepl.holders.offheap;

import java.util.Collection;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The native blocks that one search has met. */
public final class OffHeap {
    /**
     * An object that has to do with native memory.
     *
     * @param block the one that it stands for, if any
     * @param inner the objects through which it may have others
     */
    public record Claim(
            @Nullable NativeHandle handle, @Nullable NativeBlock block, List<Object> inner) {}

    private final IdentityHashMap<Object, NativeBlock> byOwner = new IdentityHashMap<>();

    /** Whether {@link #claimOf} may have something to say of a class's objects. */
    public static boolean knows(Class<?> type) {
        return JdkMemory.knows(type) || LibraryMemory.knows(type);
    }

    /** Null for an object that is to be read as any other. */
    public @Nullable Claim claimOf(Object object) {
        return JdkMemory.knows(object.getClass())
                ? JdkMemory.claimOf(object, this)
                : LibraryMemory.claimOf(object, this);
    }

    public Collection<NativeBlock> blocks() {
        return byOwner.values();
    }

    /** The same block each time for one owner, or null if that has no memory. */
    @Nullable
    NativeBlock blockOf(Object owner, Function<Long, @Nullable NativeBlock> make) {
        NativeBlock block = byOwner.get(owner);
        if (block == null) {
            block = make.apply(-1L - byOwner.size());
            if (block != null) {
                byOwner.put(owner, block);
            }
        }
        return block;
    }
}
