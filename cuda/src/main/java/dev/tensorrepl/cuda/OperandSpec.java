package dev.tensorrepl.cuda;

import dev.tensorrepl.tensor.backend.Operand;
import dev.tensorrepl.tensor.backend.ScalarType;
import java.util.Arrays;
import java.util.List;

/** What a kernel has built in about one operand. */
record OperandSpec(Operand.Kind kind, ScalarType dtype) {
    private static final int WIDEST_MOVE = 16;

    static List<OperandSpec> of(Operand[] operands) {
        OperandSpec[] specs = new OperandSpec[operands.length];
        Arrays.setAll(specs, k -> new OperandSpec(operands[k].kind(), operands[k].dtype()));
        return Arrays.asList(specs);
    }

    /** How many neighbours a thread takes: enough to fill the widest load, within what keeps the code small. */
    static int width(List<OperandSpec> specs) {
        int widest = 1;
        for (OperandSpec spec : specs) {
            widest = Math.max(widest, spec.kind == Operand.Kind.MEMORY ? spec.dtype.itemSize() : 1);
        }
        return Math.clamp(WIDEST_MOVE / widest, 4, 8);
    }
}
