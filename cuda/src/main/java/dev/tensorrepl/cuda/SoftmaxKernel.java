package dev.tensorrepl.cuda;

import dev.tensorrepl.tensor.backend.Operand;
import dev.tensorrepl.tensor.backend.ScalarType;
import java.util.List;

/** A softmax of long rows, in one kernel. */
record SoftmaxKernel(ScalarType dtype) implements Variant {
    /** A shorter row would leave most of its block idle. */
    static final int SHORTEST_ROW = 512;

    @Override
    public KernelSource source() {
        boolean wide = dtype == ScalarType.FLOAT64;
        return new KernelSource("softmax")
                .define("WIDTH", OperandSpec.width(List.of(new OperandSpec(Operand.Kind.MEMORY, dtype))))
                .define("EXP", wide ? "exp" : "expf")
                .type("Output", dtype)
                .computeIn(wide ? dtype : ScalarType.FLOAT32);
    }
}
