package dev.tensorrepl.tensor.files.csv;

import dev.tensorrepl.tensor.backend.HalfFloats;
import dev.tensorrepl.tensor.backend.ScalarType;
import dev.tensorrepl.tensor.files.io.FileException;
import dev.tensorrepl.tensor.files.io.FileException.Hint;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** Turns numbers in Java's syntax into elements of a dtype, and refuses those that the dtype cannot hold. */
final class CsvElements {
    private static final double EXACT_BELOW = 0x1p53;
    private static final Hint AS_FLOATS = new Hint("to round to the nearest FLOAT64", "FLOAT64");

    final ScalarType dtype;
    private final boolean mayRoundWholeNumbers;

    /** @param chosen null for FLOAT64, but with no rounding of whole numbers, which are IDs and timestamps */
    CsvElements(@Nullable ScalarType chosen) {
        dtype = chosen == null ? ScalarType.FLOAT64 : chosen;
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
                short bits = HalfFloats.narrow(dtype, Float.parseFloat(number));
                requireNoOverflow(number, HalfFloats.widen(dtype, bits));
                out.putShort(bits);
            }
            case FLOAT32 -> out.putFloat((float) requireNoOverflow(number, Float.parseFloat(number)));
            case FLOAT64 -> out.putDouble(float64(number));
        }
    }

    /**
     * Does what {@link #put} does, from the number's nearest double. Returns false, having done nothing, where only the
     * digits can tell.
     */
    boolean tryPut(double nearest, ByteBuffer out) {
        double size = Math.abs(nearest);
        if (dtype == ScalarType.FLOAT64 && size < EXACT_BELOW) {
            out.putDouble(nearest);
            return true;
        }
        // Halfway between two floats, a second rounding could go the wrong way.
        boolean halfway =
                Long.numberOfTrailingZeros(Double.doubleToRawLongBits(size)) == Double.PRECISION - Float.PRECISION - 1;
        if (dtype == ScalarType.FLOAT32
                && !halfway
                && (size == 0 || (size >= Float.MIN_NORMAL && size <= Float.MAX_VALUE))) {
            out.putFloat((float) nearest);
            return true;
        }
        return false;
    }

    private double float64(String number) {
        double value = requireNoOverflow(number, Double.parseDouble(number));
        if (!mayRoundWholeNumbers
                && Math.abs(value) >= EXACT_BELOW
                && CsvCells.isWhole(number)
                && new BigDecimal(value).compareTo(new BigDecimal(number)) != 0) {
            throw new FileException("has more digits than FLOAT64 holds", new Hint("to keep them", "INT64"), AS_FLOATS);
        }
        return value;
    }

    private double requireNoOverflow(String number, double value) {
        if (Double.isInfinite(value) && !number.endsWith("Infinity")) {
            throw new FileException("is too large for " + dtype + "; write inf for infinity", AS_FLOATS);
        }
        return value;
    }

    private long whole(String number, long lowest, long highest) {
        try {
            long value = new BigDecimal(number).longValueExact();
            if (value >= lowest && value <= highest) {
                return value;
            }
        } catch (ArithmeticException | NumberFormatException e) {
            // The number is a fraction, NaN, or too large for a long.
        }
        throw new FileException(
                "does not fit " + dtype + ", which holds the whole numbers from " + lowest + " to " + highest,
                AS_FLOATS);
    }
}
