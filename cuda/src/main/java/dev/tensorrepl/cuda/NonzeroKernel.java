package dev.tensorrepl.cuda;

import dev.tensorrepl.tensor.backend.Backend;
import dev.tensorrepl.tensor.backend.Formula;
import dev.tensorrepl.tensor.backend.Operand;
import dev.tensorrepl.tensor.backend.ScalarType;

/** Finds where a mask is true. */
record NonzeroKernel() implements Variant {

    static void run(KernelLauncher launcher, long mask, long count, long output, long found) {
        Backend.Scan counting = new Backend.Scan(Formula.ADD, ScalarType.INT64, Operand.of(0L), new long[] {count}, 0);
        Operand input = new Operand(Operand.Kind.MEMORY, ScalarType.BOOL, mask, new long[] {1});
        launcher.withScratch(count * Long.BYTES, ranks -> {
            Operand totals = new Operand(Operand.Kind.MEMORY, ScalarType.INT64, ranks, new long[] {Long.BYTES});
            ScanKernel.run(launcher, counting, totals, input);
            launcher.launch(new NonzeroKernel(), count, new Arguments().add(count, mask, ranks, output, found));
        });
    }

    @Override
    public KernelSource source() {
        return new KernelSource("positions");
    }
}
