package dev.tensorrepl.cuda;

import dev.tensorrepl.tensor.backend.Backend;
import dev.tensorrepl.tensor.backend.Formula;
import dev.tensorrepl.tensor.backend.Grid;
import dev.tensorrepl.tensor.backend.Operand;
import dev.tensorrepl.tensor.backend.ScalarType;
import java.util.function.BiConsumer;

/** Running totals. Where lines are few, they are cut into stretches, whose totals are scanned in turn and carried in. */
record ScanKernel(Formula step, ScalarType compute, ScalarType output, ScalarType input, int rank) implements Variant {
    private static final int STRETCH = 32;
    private static final int ENOUGH_LINES = 1 << 16;

    static void run(KernelLauncher launcher, Backend.Scan scan, Operand output, Operand input) {
        Operand[] operands = {output, input};
        Grid grid = new Grid(scan.shape(), other -> other != scan.dim(), operands, 0);
        long lines = grid.count();
        long length = scan.shape()[scan.dim()];
        long stretch = lines >= ENOUGH_LINES ? Math.max(1, length) : STRETCH;
        long stretches = Math.ceilDiv(length, stretch);
        ScanKernel variant = new ScanKernel(scan.step(), scan.compute(), output.dtype(), input.dtype(), grid.rank());
        BiConsumer<Long, Long> launch = (totals, carries) -> launcher.launch(
                variant,
                lines * stretches,
                new Arguments()
                        .add(lines, length, stretch, stretches, output.stride(scan.dim()), input.stride(scan.dim()))
                        .add(scan.identity().base(), totals, carries)
                        .add(Grid.bases(operands))
                        .add(grid));
        if (stretches <= 1 || lines == 0) {
            launch.accept(0L, 0L);
            return;
        }
        long size = scan.compute().itemSize();
        launcher.withScratch(stretches * lines * size, scratch -> {
            launch.accept(scratch, 0L);
            Operand totals = new Operand(Operand.Kind.MEMORY, scan.compute(), scratch, new long[] {lines * size, size});
            long[] shape = {stretches, lines};
            run(launcher, new Backend.Scan(scan.step(), scan.compute(), scan.identity(), shape, 0), totals, totals);
            launch.accept(0L, scratch);
        });
    }

    @Override
    public KernelSource source() {
        return new KernelSource("scan")
                .define("RANK", rank)
                .type("Output", output)
                .type("Input", input)
                .computeIn(compute)
                .function("step", step);
    }
}
