package dev.tensorrepl.holders.live;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.common.Jvm;
import dev.tensorrepl.common.RawMemory;
import dev.tensorrepl.holders.heap.Labels;
import java.lang.invoke.VarHandle;
import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.util.BitSet;
import org.jspecify.annotations.Nullable;

/**
 * Labels that need no ids. Make them right after a full collection.
 *
 * <p>An id takes as much memory as a small object does, and leaves a hash in it that slows every later collection. So
 * where the collector lets objects lie still, labels are kept outside the heap, by address, in an eighth of the memory
 * that the objects take. If it moves them after all, {@link #areValid} says so.
 */
final class AddressLabels extends Labels {
    private static final int PAGE_BITS = 15;
    private static final long SLOT = RawMemory.arrayBase(Object[].class);
    private static final boolean COMPRESSED = RawMemory.sizeOf(Object.class) == Integer.BYTES;
    private static final boolean SERIAL = Jvm.isOn("UseSerialGC");

    /** The other collectors move objects at any time. */
    static final boolean AVAILABLE = SERIAL || Jvm.isOn("UseParallelGC") || Jvm.isOn("UseG1GC");

    private final LiveHeap heap;
    private final @Nullable Object[] slot = new Object[1];
    private final long collectionsAtStart = collections();
    private final BitSet zeroedPages = new BitSet();
    private final long mask;
    private final int shift;
    private long table;

    /** Objects below this cell may move without our knowing, so they are labelled by id. */
    private long firstStillCell = Long.MAX_VALUE;

    AddressLabels(LiveHeap heap) {
        super(heap);
        this.heap = heap;
        // References may be stored shifted, so their unit shows only in the bits that some of them use.
        long bits = 0;
        long fresh = 0;
        for (int length = 0; length < 32; length++) {
            fresh = bitsOf(new long[length]);
            bits |= fresh;
        }
        int cellBytes = (int) Bytes.roundUp(LiveClass.HEADER, LiveClass.ALIGNMENT);
        shift = Long.numberOfTrailingZeros(bits) + Integer.numberOfTrailingZeros(cellBytes / LiveClass.ALIGNMENT);
        // The heap is one range of addresses, so the low bits tell its cells apart.
        long cells = Long.highestOneBit(Jvm.number("MaxHeapSize") / cellBytes) * 2;
        mask = cells - 1;
        try {
            table = RawMemory.allocate(cells * Character.BYTES);
        } catch (OutOfMemoryError noAddressSpace) {
            return;
        }
        // The serial collector has its young generation lowest, and only a full collection moves what lies above.
        firstStillCell = SERIAL ? (fresh >>> shift) + Jvm.number("MaxNewSize") / cellBytes : 0;
    }

    @Override
    public int get(int object) {
        long location = locate(object);
        return location != 0 ? RawMemory.getChar(location) : super.get(object);
    }

    @Override
    public void set(int object, int label) {
        long location = locate(object);
        if (location != 0) {
            RawMemory.putChar(location, (char) label);
        } else {
            super.set(object, label);
        }
    }

    @Override
    public boolean areValid() {
        return table == 0 || collections() == collectionsAtStart;
    }

    @Override
    public void close() {
        RawMemory.free(table);
    }

    /** Returns the address of an object's label, or 0 if it is labelled by id. */
    private long locate(int object) {
        long cell = bitsOf(heap.objectOf(object)) >>> shift;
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
