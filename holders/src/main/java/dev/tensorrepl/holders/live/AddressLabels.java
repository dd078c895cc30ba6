package dev.tensorrepl.holders.live;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.common.Jvm;
import dev.tensorrepl.common.RawMemory;
import dev.tensorrepl.holders.heap.Labels;
import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.util.List;

/**
 * Labels that need no ids. Make them right after a full collection.
 *
 * <p>An id takes as much memory as a small object does, and leaves a hash in it that slows every later collection. So
 * where the collector lets objects lie still, labels are kept outside the heap, by address, in an eighth of the memory
 * that the objects take. If it moves them after all, {@link #areValid} says so.
 */
final class AddressLabels extends Labels {
    private static final int PAGE_BITS = 15;
    private static final boolean SERIAL = Jvm.isOn("UseSerialGC");

    /** The other collectors move objects at any time. */
    static final boolean AVAILABLE = SERIAL || Jvm.isOn("UseParallelGC") || Jvm.isOn("UseG1GC");

    /** The serial collector's young collections move nothing that is labelled by address. */
    private static final List<GarbageCollectorMXBean> COLLECTORS =
            ManagementFactory.getGarbageCollectorMXBeans().stream()
                    .filter(collector -> !collector.getName().equals("Copy"))
                    .toList();

    private final LiveHeap heap;
    private final long collectionsAtStart = collections();
    private final boolean[] zeroedPages;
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
            fresh = heap.referenceBits(heap.peeked(new long[length]));
            bits |= fresh;
        }
        int cellBytes = (int) Bytes.roundUp(LiveClass.HEADER, LiveClass.ALIGNMENT);
        shift = Long.numberOfTrailingZeros(bits) + Integer.numberOfTrailingZeros(cellBytes / LiveClass.ALIGNMENT);
        // The heap is one range of addresses, so the low bits tell its cells apart.
        long cells = Long.highestOneBit(Jvm.number("MaxHeapSize") / cellBytes) * 2;
        mask = cells - 1;
        zeroedPages = new boolean[(int) (mask >>> PAGE_BITS) + 1];
        try {
            table = RawMemory.allocate(cells * Character.BYTES);
        } catch (OutOfMemoryError noAddressSpace) {
            return;
        }
        // The serial collector has its young generation lowest, and only a full collection moves what lies above.
        firstStillCell = SERIAL ? (fresh >>> shift) + Jvm.number("MaxNewSize") / cellBytes : 0;
    }

    /** Returns the address of an object's label, or a negative number if it is labelled by id. */
    @Override
    public long locate(int object) {
        long cell = heap.referenceBits(object) >>> shift;
        if (cell < firstStillCell) {
            return super.locate(object);
        }
        long index = cell & mask;
        int page = (int) (index >>> PAGE_BITS);
        if (!zeroedPages[page]) {
            RawMemory.zero(table + ((long) page << PAGE_BITS) * Character.BYTES, Character.BYTES << PAGE_BITS);
            zeroedPages[page] = true;
        }
        return table + index * Character.BYTES;
    }

    @Override
    public int get(long location) {
        return location > 0 ? RawMemory.getChar(location) : super.get(location);
    }

    @Override
    public void set(long location, int label) {
        if (location > 0) {
            RawMemory.putChar(location, (char) label);
        } else {
            super.set(location, label);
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

    private static long collections() {
        long count = 0;
        for (GarbageCollectorMXBean collector : COLLECTORS) {
            count += collector.getCollectionCount();
        }
        return count;
    }
}
