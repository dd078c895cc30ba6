package dev.tensorrepl.tensor.cpu;

import dev.tensorrepl.tensor.DType;
import dev.tensorrepl.tensor.backend.Formula;
import dev.tensorrepl.tensor.backend.Operand;
import java.util.List;

/** Everything that a generated loop has built in. Operand 0 is the output. */
record Signature(Formula formula, DType compute, List<Port> ports) {

    /** How a loop gets at an operand's elements. */
    enum Access {
        CONTIGUOUS,
        STRIDED,
        /** One element in memory, read before the loop. */
        BROADCAST,
        IMMEDIATE,
        COUNTER;

        boolean isInvariant() {
            return this == BROADCAST || this == IMMEDIATE;
        }
    }

    record Port(DType dtype, Access access) {
        static Port of(Operand operand, long stride) {
            return new Port(
                    operand.dtype(),
                    switch (operand.kind()) {
                        case IMMEDIATE -> Access.IMMEDIATE;
                        case COUNTER -> Access.COUNTER;
                        case MEMORY ->
                            stride == operand.dtype().itemSize()
                                    ? Access.CONTIGUOUS
                                    : stride == 0 ? Access.BROADCAST : Access.STRIDED;
                    });
        }
    }
}
