package dev.tensorrepl.cuda;

import dev.tensorrepl.tensor.DType;
import dev.tensorrepl.tensor.backend.Operand;
import java.util.List;

/** A softmax of long rows, in one kernel. */
record Softmaxing(DType dtype) implements Variant {
    /** A shorter row would leave most of its block idle. */
    static final int SHORTEST_ROW = 512;

    @Override
    public String template() {
        return "softmax";
    }

    @Override
    public Source source() {
        boolean wide = dtype == DType.FLOAT64;
        return new Source()
                .define("WIDTH", Port.width(List.of(new Port(Operand.Kind.MEMORY, dtype))))
                .define("EXP", wide ? "exp" : "expf")
                .type("Output", dtype)
                .computeIn(wide ? dtype : DType.FLOAT32);
    }
}
