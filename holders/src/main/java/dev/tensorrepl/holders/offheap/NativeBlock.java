package dev.tensorrepl.holders.offheap;

import dev.tensorrepl.holders.heap.AddressRange;
import java.util.ArrayList;
import java.util.List;

/** Memory outside the Java heap that is freed as one. It refers to none of the program's objects. */
public final class NativeBlock {
    public enum Kind {
        DIRECT_BUFFER,
        MAPPED_FILE,
        ARENA,
        THREADS,
        METASPACE,
        /** A library has allocated it. */
        NATIVE
    }

    /** What frees it. */
    public enum Lifetime {
        /** The collector does, once nothing refers to it. */
        COLLECTED,
        /** Only a call does. A block that is dropped without it is lost. */
        CLOSED,
        /** The end of its thread does. */
        THREAD,
        /** The library does, since the block is part of its pool. */
        POOL
    }

    /**
     * What is the same for all blocks of one sort.
     *
     * @param noun such as {@code Arrow buffer}
     * @param pool what may keep the bytes after they were freed, or nothing
     */
    public record Sort(Kind kind, String noun, Lifetime lifetime, String pool) {}

    /** This is negative, so that it differs from the number of any other target. */
    public final long id;

    public final Sort sort;
    public final List<AddressRange> ranges;

    /** Whether its ranges were found by following its owner's pointers, which makes its size an estimate. */
    public final boolean isTraced;

    /** This is false where those pointers led into memory whose blocks cannot be told apart. */
    boolean isMeasured;

    /** The bytes of it that the library's globals lead to as well, as they do to a pool. */
    long sharedBytes;

    /** What the owners of its class are known to allocate, or 0. */
    long usualBytes;

    private int owner;
    private String library = "";
    private String noun;
    private String shape = "";

    NativeBlock(long id, Sort sort, List<AddressRange> ranges) {
        this.id = id;
        this.sort = sort;
        this.ranges = ranges;
        this.isTraced = ranges.isEmpty();
        this.isMeasured = !isTraced;
        this.noun = sort.noun;
    }

    /** A block whose ranges are yet to be found. */
    static NativeBlock traced(long id, boolean collected) {
        return new NativeBlock(
                id, new Sort(Kind.NATIVE, "", collected ? Lifetime.COLLECTED : Lifetime.CLOSED, ""), new ArrayList<>());
    }

    void rename(int ownersId, String ownersLibrary, String ownersName, String ownersShape) {
        owner = ownersId;
        library = ownersLibrary;
        noun = isTraced ? ownersName : noun;
        shape = ownersShape.isEmpty() ? shape : ownersShape;
    }

    /** The start of the package of its owner's class, such as {@code ai.djl}. It is empty for the JDK's memory. */
    public String library() {
        return library;
    }

    /** What to call it, such as {@code Arrow buffer} or its owner's class. */
    public String noun() {
        return noun;
    }

    /** Such as {@code FLOAT32[3, 4]} if it is a tensor whose fields tell that, and otherwise empty. */
    public String shape() {
        return shape;
    }

    /** The id of the object that users know it by. One such object may wrap several blocks. */
    public int owner() {
        return owner;
    }

    public long sharedBytes() {
        return sharedBytes;
    }

    public long usualBytes() {
        return usualBytes;
    }

    public boolean isMeasured() {
        return isMeasured;
    }

    public long size() {
        return ranges.stream().mapToLong(AddressRange::size).sum();
    }
}
