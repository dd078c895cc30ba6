package dev.tensorrepl.cuda;

import dev.tensorrepl.tensor.backend.Expr;
import dev.tensorrepl.tensor.backend.Formula;
import dev.tensorrepl.tensor.backend.Operand;
import dev.tensorrepl.tensor.backend.ScalarType;

/** Where a mask is true. */
record NonzeroKernel() implements Variant {
    private static final Formula SUM = new Formula(Expr.Input.X.plus(Expr.Input.Y));

    static void run(KernelLauncher launcher, long mask, long count, long output, long found) {
        launcher.withScratch(count * Long.BYTES, ranks -> {
            ScanKernel.run(
                    launcher,
                    SUM,
                    ScalarType.INT64,
                    0,
                    new long[] {count},
                    0,
                    new Operand(Operand.Kind.MEMORY, ScalarType.INT64, ranks, new long[] {Long.BYTES}),
                    new Operand(Operand.Kind.MEMORY, ScalarType.BOOL, mask, new long[] {1}));
            launcher.launch(new NonzeroKernel(), count, new Arguments().add(count, mask, ranks, output, found));
        });
    }

    @Override
    public String template() {
        return "positions";
    }

    @Override
    public KernelSource source() {
        return new KernelSource();
    }
}
