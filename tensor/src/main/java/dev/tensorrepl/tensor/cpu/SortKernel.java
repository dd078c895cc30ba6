package dev.tensorrepl.tensor.cpu;

import dev.tensorrepl.tensor.backend.Backend;
import dev.tensorrepl.tensor.cpu.loop.Raw;
import dev.tensorrepl.tensor.cpu.loop.Workers;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;

/** A stable argsort of one row: by insertion if few indices are wanted, and else by the digits in which its keys differ. */
final class SortKernel {
    private static final int LONGEST_BY_INSERTION = 48;
    private static final int INTERRUPT_MASK = (1 << 20) - 1;

    private final Thread caller;
    private final long length;
    /** Whether each key has its index in its lower half. The memory of the indices is then all the scratch that is needed. */
    private final boolean packed;

    private long keys;
    private long indices;
    private long spareKeys;
    private long spareIndices;

    private SortKernel(Thread caller, long length, boolean packed, long keys, long indices, long spare) {
        this.packed = packed;
        this.caller = caller;
        this.length = length;
        this.keys = keys;
        this.indices = indices;
        this.spareKeys = packed ? indices : spare;
        this.spareIndices = spare + length * Long.BYTES;
    }

    static void run(Backend.Sort sort, long keys, long indices, long scratch) {
        Thread caller = Thread.currentThread();
        Workers.forEach(sort.rows(), 16 * sort.length(), row -> {
            long start = row * sort.length() * Long.BYTES;
            new SortKernel(caller, sort.length(), sort.narrow(), keys + start, indices + start, scratch + 2 * start)
                    .sort(sort.dtype().isFloatingPoint(), sort.wanted(), sort.descending());
        });
    }

    private void sort(boolean floats, long wanted, boolean descending) {
        if (wanted <= LONGEST_BY_INSERTION) {
            insertEach(floats, wanted, descending);
            return;
        }
        long lowest = Long.MAX_VALUE;
        long highest = Long.MIN_VALUE;
        long differing = 0;
        for (long i = 0; i < length; i++) {
            long key = packed ? narrowKey(get(keys, i), floats, descending) : key(get(keys, i), floats, descending);
            put(keys, i, packed ? key | i : key);
            if (!packed) {
                put(indices, i, i);
            }
            lowest = Math.min(lowest, key);
            highest = Math.max(highest, key);
            differing |= key ^ get(keys, 0);
        }
        differing &= packed ? -1L << Integer.SIZE : -1L;

        long result = indices;
        int bits = length < 1 << 12 ? 8 : 12;
        int end = Long.SIZE - Long.numberOfLeadingZeros(highest - lowest);
        long[] starts = new long[1 << bits];
        for (int shift = Long.numberOfTrailingZeros(differing); shift < end && !caller.isInterrupted(); shift += bits) {
            distribute(lowest, shift, starts);
        }
        if (packed) {
            for (long i = 0; i < length; i++) {
                put(result, i, get(keys, i) & 0xffff_ffffL);
            }
        } else if (indices != result) {
            MemorySegment.copy(Raw.ALL, indices, Raw.ALL, result, length * Long.BYTES);
        }
    }

    /** An integer that compares as the INT64 or the double with these bits does. Both zeros are equal, and NaN is the largest. */
    static long key(long bits, boolean floats, boolean descending) {
        long plain = floats ? Double.doubleToLongBits(Double.longBitsToDouble(bits) + 0.0) : bits;
        long sign = floats ? plain >> (Long.SIZE - 1) : 0;
        return (((plain ^ (sign >>> 1)) - sign) ^ (descending ? -1 : 0));
    }

    /** Is as {@link #key}, for a value that an int or a float holds, and leaves the lower half empty. */
    private static long narrowKey(long bits, boolean floats, boolean descending) {
        int plain = floats ? Float.floatToIntBits((float) Double.longBitsToDouble(bits) + 0f) : (int) bits;
        int sign = floats ? plain >> (Integer.SIZE - 1) : 0;
        return (long) (((plain ^ (sign >>> 1)) - sign) ^ (descending ? -1 : 0)) << Integer.SIZE;
    }

    /** Returns the double whose key this is. */
    static double number(long key, boolean descending) {
        long plain = descending ? ~key : key;
        return Math.copySign(Double.longBitsToDouble(Math.abs(plain)), (double) plain);
    }

    /** Keeps the best so far in order at the front. The place after them takes what falls out. */
    private void insertEach(boolean floats, long wanted, boolean descending) {
        for (long next = 0; next < length; next++) {
            long key = key(get(keys, next), floats, descending);
            long at = Math.min(next, wanted);
            for (; at > 0 && get(keys, at - 1) > key; at--) {
                put(keys, at, get(keys, at - 1));
                put(indices, at, get(indices, at - 1));
            }
            put(keys, at, key);
            put(indices, at, next);
        }
    }

    private void distribute(long lowest, int shift, long[] starts) {
        int mask = starts.length - 1;
        Arrays.fill(starts, 0);
        for (long i = 0; i < length; i++) {
            starts[(int) ((get(keys, i) - lowest) >>> shift) & mask]++;
        }
        long total = 0;
        for (int digit = 0; digit <= mask; digit++) {
            total += starts[digit];
            starts[digit] = total - starts[digit];
        }
        for (long i = 0; i < length && ((i & INTERRUPT_MASK) != 0 || !caller.isInterrupted()); i++) {
            long key = get(keys, i);
            long to = starts[(int) ((key - lowest) >>> shift) & mask]++;
            put(spareKeys, to, key);
            if (!packed) {
                put(spareIndices, to, get(indices, i));
            }
        }
        long oldKeys = keys;
        long oldIndices = indices;
        keys = spareKeys;
        indices = spareIndices;
        spareKeys = oldKeys;
        spareIndices = oldIndices;
    }

    private static long get(long array, long index) {
        return Raw.MEMORY.getLong(array + index * Long.BYTES);
    }

    private static void put(long array, long index, long value) {
        Raw.MEMORY.putLong(array + index * Long.BYTES, value);
    }
}
