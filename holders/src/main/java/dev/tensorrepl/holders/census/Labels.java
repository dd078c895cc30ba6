package dev.tensorrepl.holders.census;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.common.Jvm;
import dev.tensorrepl.common.RawMemory;
import java.lang.invoke.VarHandle;
import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.util.BitSet;
import java.util.IdentityHashMap;
import org.jspecify.annotations.Nullable;

/**
 * A number of 16 bits for each object, 0 at first.
 *
 * <p>An identity map would take as much memory as small objects do, and leave a hash in each that slows every later
 * collection. So where the collector lets objects lie still, labels are kept outside the heap, by address, in an eighth
 * of the memory that the objects take. If it moves them after all, {@link #areValid} says so.
 */
final class Labels implements AutoCloseable {
    static final int MAX = Character.MAX_VALUE;

    private static final int PAGE_BITS = 15;
    private static final long SLOT = RawMemory.arrayBase(Object[].class);
    private static final boolean COMPRESSED = RawMemory.sizeOf(Object.class) == Integer.BYTES;
    private static final boolean SERIAL = Jvm.isOn("UseSerialGC");

    /** The others move objects at any time. */
    static final boolean CAN_USE_ADDRESSES = SERIAL || Jvm.isOn("UseParallelGC") || Jvm.isOn("UseG1GC");

    private final IdentityHashMap<Object, Character> byIdentity = new IdentityHashMap<>();
    private final @Nullable Object[] slot = new Object[1];
    private final long collectionsAtStart = collections();
    private final BitSet zeroedPages = new BitSet();
    private long table;
    private long mask;
    private int shift;

    /** Objects below this cell may move without our knowing, and are labelled by identity. */
    private long firstStillCell = Long.MAX_VALUE;

    private Labels() {}

    static Labels byIdentity() {
        return new Labels();
    }

    /** Call right after a full collection. */
    static Labels byAddress() {
        Labels labels = new Labels();
        // References may be stored shifted, so their unit shows only in the bits that some of them use.
        long bits = 0;
        long fresh = 0;
        for (int length = 0; length < 32; length++) {
            fresh = labels.bitsOf(new long[length]);
            bits |= fresh;
        }
        int cellBytes = (int) Bytes.roundUp(ClassLayout.HEADER, ClassLayout.ALIGNMENT);
        labels.shift =
                Long.numberOfTrailingZeros(bits) + Integer.numberOfTrailingZeros(cellBytes / ClassLayout.ALIGNMENT);
        // The heap is one range of addresses, so the low bits tell its cells apart.
        long cells = Long.highestOneBit(Jvm.number("MaxHeapSize") / cellBytes) * 2;
        labels.mask = cells - 1;
        try {
            labels.table = RawMemory.allocate(cells * Character.BYTES);
        } catch (OutOfMemoryError noAddressSpace) {
            return labels;
        }
        // The serial collector has its young generation lowest, and only a full collection moves what lies above.
        labels.firstStillCell = SERIAL ? (fresh >>> labels.shift) + Jvm.number("MaxNewSize") / cellBytes : 0;
        return labels;
    }

    /** Where an object's label is, for {@link #get} and {@link #set}. */
    long locate(Object object) {
        long cell = bitsOf(object) >>> shift;
        if (cell < firstStillCell) {
            return 0;
        }
        long index = cell & mask;
        int page = (int) (index >>> PAGE_BITS);
        if (!zeroedPages.get(page)) {
            RawMemory.zero(table + ((long) page << PAGE_BITS) * Character.BYTES, Character.BYTES << PAGE_BITS);
            zeroedPages.set(page);
        }
        return table + index * Character.BYTES;
    }

    int get(Object object, long location) {
        return location != 0 ? RawMemory.getChar(location) : byIdentity.getOrDefault(object, (char) 0);
    }

    void set(Object object, long location, int label) {
        if (location != 0) {
            RawMemory.putChar(location, (char) label);
        } else {
            byIdentity.put(object, (char) label);
        }
    }

    boolean areValid() {
        return table == 0 || collections() == collectionsAtStart;
    }

    @Override
    public void close() {
        RawMemory.free(table);
    }

    private long bitsOf(Object object) {
        slot[0] = object;
        // The read below is of another type, so the compiler would not see that it depends on the write.
        VarHandle.releaseFence();
        return COMPRESSED ? Integer.toUnsignedLong(RawMemory.getInt(slot, SLOT)) : RawMemory.getLong(slot, SLOT);
    }

    private static long collections() {
        return ManagementFactory.getGarbageCollectorMXBeans().stream()
                .filter(collector -> !collector.getName().equals("Copy"))
                .mapToLong(GarbageCollectorMXBean::getCollectionCount)
                .sum();
    }
}
