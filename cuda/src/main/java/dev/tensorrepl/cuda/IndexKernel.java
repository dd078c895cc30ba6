package dev.tensorrepl.cuda;

import dev.tensorrepl.tensor.backend.Grid;
import dev.tensorrepl.tensor.backend.Lookup;
import dev.tensorrepl.tensor.backend.Operand;
import dev.tensorrepl.tensor.backend.ScalarType;

/** A gather or a scatter. The move is a function in {@code move.cu}. */
record IndexKernel(String move, ScalarType dtype, int rank) implements Variant {
    static void run(KernelLauncher launcher, String move, long[] shape, Operand plain, Lookup lookup) {
        Operand[] operands = {plain, lookup.elements(), lookup.index()};
        Grid grid = new Grid(shape, _ -> true, operands, 0);
        launcher.launch(
                new IndexKernel(move, plain.dtype(), grid.rank()),
                grid.count(),
                new Arguments()
                        .add(grid.count(), lookup.stride(), lookup.size())
                        .add(Grid.bases(operands))
                        .add(grid));
    }

    @Override
    public KernelSource source() {
        return new KernelSource("move")
                .define("RANK", rank)
                .define("MOVE", move)
                .type("Element", dtype);
    }
}
