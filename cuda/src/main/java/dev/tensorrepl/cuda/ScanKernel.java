package dev.tensorrepl.cuda;

import dev.tensorrepl.tensor.backend.Formula;
import dev.tensorrepl.tensor.backend.Grid;
import dev.tensorrepl.tensor.backend.Operand;
import dev.tensorrepl.tensor.backend.ScalarType;
import java.util.function.BiConsumer;

/** Running totals. Where lines are few, they are cut into stretches, whose totals are scanned in turn and carried in. */
record ScanKernel(Formula step, ScalarType compute, ScalarType output, ScalarType input, int rank) implements Variant {
    private static final int STRETCH = 32;
    private static final int ENOUGH_LINES = 1 << 16;

    static void run(
            KernelLauncher launcher,
            Formula step,
            ScalarType compute,
            long identity,
            long[] shape,
            int dim,
            Operand output,
            Operand input) {
        Operand[] operands = {output, input};
        Grid grid = new Grid(shape, other -> other != dim, operands, 0);
        long lines = grid.count();
        long length = shape[dim];
        long stretch = lines >= ENOUGH_LINES ? Math.max(1, length) : STRETCH;
        long stretches = Math.ceilDiv(length, stretch);
        ScanKernel variant = new ScanKernel(step, compute, output.dtype(), input.dtype(), grid.rank());
        BiConsumer<Long, Long> launch = (totals, carries) -> launcher.launch(
                variant,
                lines * stretches,
                new Arguments()
                        .add(
                                lines,
                                length,
                                stretch,
                                stretches,
                                output.stride(dim),
                                input.stride(dim),
                                identity,
                                totals,
                                carries)
                        .add(Grid.bases(operands))
                        .add(grid));
        if (stretches <= 1 || lines == 0) {
            launch.accept(0L, 0L);
            return;
        }
        long size = compute.itemSize();
        launcher.withScratch(stretches * lines * size, scratch -> {
            launch.accept(scratch, 0L);
            Operand totals = new Operand(Operand.Kind.MEMORY, compute, scratch, new long[] {lines * size, size});
            run(launcher, step, compute, identity, new long[] {stretches, lines}, 0, totals, totals);
            launch.accept(0L, scratch);
        });
    }

    @Override
    public String template() {
        return "scan";
    }

    @Override
    public KernelSource source() {
        return new KernelSource()
                .define("RANK", rank)
                .type("Output", output)
                .type("Input", input)
                .computeIn(compute)
                .function("step", step);
    }
}
