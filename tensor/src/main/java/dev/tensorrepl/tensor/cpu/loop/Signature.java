package dev.tensorrepl.tensor.cpu.loop;

import dev.tensorrepl.tensor.backend.Formula;
import dev.tensorrepl.tensor.backend.Operand;
import dev.tensorrepl.tensor.backend.ScalarType;
import java.util.List;

/** Everything that a generated loop has built in. Operand 0 is the output. */
public record Signature(Formula formula, ScalarType compute, List<Port> ports) {

    /** Stands for the key of operands that are too many to have one. */
    static final long NO_KEY = 0;

    private static final int KEY_BITS = 7;

    /** A key tells one formula's signatures apart, and is much quicker to make and compare. */
    @SuppressWarnings("EnumOrdinal")
    public static long start(ScalarType compute) {
        return compute.ordinal() + 1L;
    }

    @SuppressWarnings("EnumOrdinal")
    public static long extend(long key, Operand operand, long stride) {
        return key == NO_KEY || key >>> (Long.SIZE - KEY_BITS) != 0
                ? NO_KEY
                : key << KEY_BITS
                        | (long) operand.dtype().ordinal() << 3
                        | Access.of(operand, stride).ordinal();
    }

    /** How a loop gets at an operand's elements. */
    enum Access {
        CONTIGUOUS,
        STRIDED,
        /** One element in memory, read before the loop. */
        BROADCAST,
        IMMEDIATE,
        COUNTER;

        static Access of(Operand operand, long stride) {
            if (operand.kind() != Operand.Kind.MEMORY) {
                return operand.kind() == Operand.Kind.IMMEDIATE ? IMMEDIATE : COUNTER;
            }
            return stride == operand.dtype().itemSize() ? CONTIGUOUS : stride == 0 ? BROADCAST : STRIDED;
        }

        boolean isInvariant() {
            return this == BROADCAST || this == IMMEDIATE;
        }
    }

    record Port(ScalarType dtype, Access access) {}
}
