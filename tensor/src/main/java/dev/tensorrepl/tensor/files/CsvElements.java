package dev.tensorrepl.tensor.files;

import dev.tensorrepl.tensor.DType;
import dev.tensorrepl.tensor.backend.Halves;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** Turns numbers in Java's syntax into elements of a dtype, and refuses those that the dtype cannot hold. */
final class CsvElements {
    private static final double EXACT_BELOW = 0x1p53;

    final DType dtype;
    private final boolean mayRoundWholeNumbers;

    /** @param chosen null for FLOAT64, but with no rounding of whole numbers, which are IDs and timestamps */
    CsvElements(@Nullable DType chosen) {
        dtype = chosen == null ? DType.FLOAT64 : chosen;
        mayRoundWholeNumbers = chosen != null;
    }

    /** The message of a refusal goes on from the cell's text. */
    void put(String number, ByteBuffer out) {
        switch (dtype) {
            case BOOL -> out.put((byte) whole(number, 0, 1));
            case UINT8 -> out.put((byte) whole(number, 0, 255));
            case INT8 -> out.put((byte) whole(number, Byte.MIN_VALUE, Byte.MAX_VALUE));
            case INT16 -> out.putShort((short) whole(number, Short.MIN_VALUE, Short.MAX_VALUE));
            case INT32 -> out.putInt((int) whole(number, Integer.MIN_VALUE, Integer.MAX_VALUE));
            case INT64 -> out.putLong(whole(number, Long.MIN_VALUE, Long.MAX_VALUE));
            case FLOAT16, BFLOAT16 -> {
                short bits = Halves.narrow(dtype, Float.parseFloat(number));
                requireNoOverflow(number, Halves.widen(dtype, bits));
                out.putShort(bits);
            }
            case FLOAT32 -> {
                float value = Float.parseFloat(number);
                requireNoOverflow(number, value);
                out.putFloat(value);
            }
            case FLOAT64 -> out.putDouble(float64(number));
        }
    }

    private double float64(String number) {
        double value = Double.parseDouble(number);
        requireNoOverflow(number, value);
        if (!mayRoundWholeNumbers
                && Math.abs(value) >= EXACT_BELOW
                && CsvNumbers.isWhole(number)
                && new BigDecimal(value).compareTo(new BigDecimal(number)) != 0) {
            throw new Refusal("has more digits than FLOAT64 holds; use load(path, INT64) if all cells are whole"
                    + " numbers, or load(path, FLOAT64) to round it");
        }
        return value;
    }

    private void requireNoOverflow(String number, double value) {
        if (Double.isInfinite(value) && !number.endsWith("Infinity")) {
            throw new Refusal("is too large for " + dtype + "; "
                    + (dtype == DType.FLOAT64 ? "write inf for infinity" : "load it as FLOAT64"));
        }
    }

    private long whole(String number, long lowest, long highest) {
        long value;
        try {
            value = CsvNumbers.isWhole(number) ? Long.parseLong(number) : new BigDecimal(number).longValueExact();
        } catch (ArithmeticException | NumberFormatException e) {
            throw doesNotFit(lowest, highest);
        }
        if (value < lowest || value > highest) {
            throw doesNotFit(lowest, highest);
        }
        return value;
    }

    private Refusal doesNotFit(long lowest, long highest) {
        return new Refusal("does not fit " + dtype + ", which holds the whole numbers from " + lowest + " to " + highest
                + "; choose another dtype");
    }
}
