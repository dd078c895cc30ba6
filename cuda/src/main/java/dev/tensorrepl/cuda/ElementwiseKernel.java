package dev.tensorrepl.cuda;

import dev.tensorrepl.tensor.backend.Formula;
import dev.tensorrepl.tensor.backend.Grid;
import dev.tensorrepl.tensor.backend.Operand;
import dev.tensorrepl.tensor.backend.ScalarType;
import java.util.List;

/** Runs an elementwise formula. */
record ElementwiseKernel(Formula formula, ScalarType compute, List<OperandSpec> specs, int rank) implements Variant {
    /** Operand 0 is the output. */
    static void run(KernelLauncher launcher, Formula formula, ScalarType compute, long[] shape, Operand[] operands) {
        Grid grid = new Grid(shape, _ -> true, operands, 0);
        if (grid.count() == 0) {
            return;
        }
        List<OperandSpec> specs = OperandSpec.of(operands);
        long steps = Math.ceilDiv(grid.innerSize(), OperandSpec.width(specs));
        long threads = grid.count() / grid.innerSize() * steps;
        launcher.launch(
                new ElementwiseKernel(formula, compute, specs, grid.rank()),
                threads,
                new Arguments().add(threads, steps).add(Grid.bases(operands)).add(grid));
    }

    @Override
    public KernelSource source() {
        return new KernelSource("map")
                .define("RANK", rank)
                .define("WIDTH", OperandSpec.width(specs))
                .operands(specs)
                .computeIn(compute)
                .function("formula", formula);
    }
}
