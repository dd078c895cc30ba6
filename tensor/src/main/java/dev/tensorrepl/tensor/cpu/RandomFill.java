package dev.tensorrepl.tensor.cpu;

import dev.tensorrepl.tensor.DType;
import dev.tensorrepl.tensor.backend.Distribution;
import dev.tensorrepl.tensor.backend.Halves;
import java.util.random.RandomGenerator;

/** Random elements from a counter: element i is made from a hash of the key and i, whichever thread computes it. */
final class RandomFill implements RandomGenerator {
    /** 2^64 over the golden ratio: SplitMix64's step. */
    private static final long STEP = 0x9e3779b97f4a7c15L;

    private long state;
    private boolean firstDraw;

    private RandomFill() {}

    static void run(Distribution distribution, long key, DType dtype, long address, long count) {
        long start = mix(key);
        Workers.run(Math.ceilDiv(count, Workers.CHUNK), count, task -> {
            long first = task * Workers.CHUNK;
            int length = (int) Math.min(Workers.CHUNK, count - first);
            long counter = start + first * STEP;
            long at = address + first * dtype.itemSize();
            switch (distribution) {
                case Distribution.Uniform _ when dtype == DType.FLOAT32 -> uniformFloats(counter, at, length);
                case Distribution.Uniform _ when Halves.includes(dtype) -> uniformHalves(counter, dtype, at, length);
                case Distribution.Uniform _ -> uniformDoubles(counter, at, length);
                case Distribution.Normal _ -> new RandomFill().normal(counter, dtype, at, length);
                case Distribution.Integers range -> new RandomFill().integers(range, counter, dtype, at, length);
            }
        });
    }

    /** A draw that is rejected continues on a stream of the element's own, so that it never uses a neighbour's bits. */
    @Override
    public long nextLong() {
        long bits = mix(state);
        state = firstDraw ? bits : state + STEP;
        firstDraw = false;
        return bits;
    }

    private static void uniformFloats(long counter, long address, int length) {
        for (int i = 0; i < length; i++) {
            Raw.MEMORY.putFloat(address + (long) i * Float.BYTES, (int) (mix(counter + i * STEP) >>> 40) * 0x1p-24f);
        }
    }

    private static void uniformDoubles(long counter, long address, int length) {
        for (int i = 0; i < length; i++) {
            Raw.MEMORY.putDouble(
                    address + (long) i * Double.BYTES, (double) (mix(counter + i * STEP) >>> 11) * 0x1p-53);
        }
    }

    /** Only as many bits as the dtype holds, since rounding could give 1. */
    private static void uniformHalves(long counter, DType dtype, long address, int length) {
        int bits = Halves.precision(dtype);
        for (int i = 0; i < length; i++) {
            float value = Math.scalb((float) (mix(counter + i * STEP) >>> (Long.SIZE - bits)), -bits);
            Raw.MEMORY.putShort(address + (long) i * Short.BYTES, Halves.narrow(dtype, value));
        }
    }

    private void normal(long counter, DType dtype, long address, int length) {
        for (int i = 0; i < length; i++) {
            moveTo(counter + i * STEP);
            if (dtype == DType.FLOAT32) {
                Raw.MEMORY.putFloat(address + (long) i * Float.BYTES, (float) nextGaussian());
            } else if (Halves.includes(dtype)) {
                Raw.MEMORY.putShort(address + (long) i * Short.BYTES, Halves.narrow(dtype, (float) nextGaussian()));
            } else {
                Raw.MEMORY.putDouble(address + (long) i * Double.BYTES, nextGaussian());
            }
        }
    }

    private void integers(Distribution.Integers range, long counter, DType dtype, long address, int length) {
        long span = range.high() - range.low();
        // Scaling 64 bits to the span is fair once the draws whose low product falls under this are rejected.
        long unfair = Long.remainderUnsigned(-span, span);

        for (int i = 0; i < length; i++) {
            moveTo(counter + i * STEP);
            long bits = nextLong();
            while (Long.compareUnsigned(bits * span, unfair) < 0) {
                bits = nextLong();
            }
            put(dtype, address, i, range.low() + Math.unsignedMultiplyHigh(bits, span));
        }
    }

    private static void put(DType dtype, long address, long index, long value) {
        switch (Lane.of(dtype)) {
            case BYTE -> Raw.MEMORY.putByte(address + index, (byte) value);
            case SHORT ->
                Raw.MEMORY.putShort(
                        address + index * Short.BYTES,
                        Halves.includes(dtype) ? Halves.narrow(dtype, (float) value) : (short) value);
            case INT -> Raw.MEMORY.putInt(address + index * Integer.BYTES, (int) value);
            case LONG -> Raw.MEMORY.putLong(address + index * Long.BYTES, value);
            case FLOAT -> Raw.MEMORY.putFloat(address + index * Float.BYTES, (float) value);
            case DOUBLE -> Raw.MEMORY.putDouble(address + index * Double.BYTES, (double) value);
        }
    }

    private void moveTo(long counter) {
        state = counter;
        firstDraw = true;
    }

    /** SplitMix64's finalizer. */
    private static long mix(long counter) {
        long z = (counter ^ (counter >>> 30)) * 0xbf58476d1ce4e5b9L;
        z = (z ^ (z >>> 27)) * 0x94d049bb133111ebL;
        return z ^ (z >>> 31);
    }
}
