package dev.tensorrepl.cuda;

import dev.tensorrepl.tensor.backend.Backend;
import dev.tensorrepl.tensor.backend.Fold;
import dev.tensorrepl.tensor.backend.Grid;
import dev.tensorrepl.tensor.backend.Operand;
import dev.tensorrepl.tensor.backend.ScalarType;
import java.util.List;
import java.util.function.LongConsumer;

/**
 * A reduction. Where the outputs are too few to fill a GPU, parts of each are folded first, and then merged. How the
 * work is split depends on shapes alone, so results are the same on every run.
 */
record ReduceKernel(
        Fold fold, ScalarType compute, ScalarType identity, List<OperandSpec> specs, int keptRank, int foldedRank)
        implements Variant {
    /** This many blocks keep the largest GPU busy. */
    private static final int WANTED_BLOCKS = 4096;

    private static final int FEWEST_STEPS_PER_THREAD = 4;
    private static final int WARP = 32;

    /** Operand 0 is the output. */
    static void run(KernelLauncher launcher, Backend.Reduce reduce, Operand[] operands) {
        Grid kept = new Grid(reduce.shape(), dim -> !reduce.reduced()[dim], operands, 1);
        Grid folded = new Grid(reduce.shape(), dim -> reduce.reduced()[dim], operands, 1);
        if (kept.count() > 0) {
            new Job(launcher, reduce.fold(), reduce.compute(), reduce.identity(), folded.count())
                    .run(kept, folded, operands);
        }
    }

    /** @param elements how many become one output */
    private record Job(KernelLauncher launcher, Fold fold, ScalarType compute, Operand identity, long elements) {
        void run(Grid kept, Grid folded, Operand[] operands) {
            List<OperandSpec> specs = OperandSpec.of(operands);
            long outputs = kept.count();
            long rowSteps = Math.ceilDiv(folded.innerSize(), OperandSpec.width(specs));
            long steps = folded.count() == 0 ? 0 : folded.count() / folded.innerSize() * rowSteps;
            boolean along = outputs == 1 || Math.abs(folded.innerStrides()[1]) <= Math.abs(kept.innerStrides()[1]);
            long most = along
                    ? KernelLauncher.THREADS
                    : KernelLauncher.THREADS / Math.min(WARP, Long.highestOneBit(outputs));
            long lanes = Math.clamp(
                    Long.highestOneBit(steps / FEWEST_STEPS_PER_THREAD),
                    along ? Math.clamp(Long.highestOneBit(steps), 1, WARP) : 1,
                    most);
            long blocks = Math.ceilDiv(outputs, KernelLauncher.THREADS / lanes);
            int parts = Math.clamp(
                    steps / (4 * FEWEST_STEPS_PER_THREAD * lanes), 1, (int) Math.max(1, WANTED_BLOCKS / blocks));
            ReduceKernel variant = new ReduceKernel(fold, compute, identity.dtype(), specs, kept.rank(), folded.rank());
            long stepsPerPart = Math.ceilDiv(steps, parts * lanes) * lanes;
            LongConsumer launch = partials -> launcher.launch(
                    variant,
                    blocks,
                    parts,
                    new Arguments()
                            .add(outputs, lanes, along ? 1 : 0, steps, rowSteps, stepsPerPart)
                            .add(partials, identity.base(), elements)
                            .add(Grid.bases(operands))
                            .add(kept)
                            .add(folded));
            if (parts == 1) {
                launch.accept(0);
            } else {
                launcher.withScratch(parts * outputs * compute.itemSize(), partials -> {
                    launch.accept(partials);
                    merge(kept, operands[0], partials, parts);
                });
            }
        }

        /** The accumulators lie by part, and then in the order of the kept grid. */
        private void merge(Grid kept, Operand output, long partials, int parts) {
            int rank = kept.rank() + 1;
            long[] shape = new long[rank];
            long[] outputStrides = new long[rank];
            long[] strides = new long[rank];
            long stride = compute.itemSize();
            for (int dim = rank - 1; dim >= 0; dim--) {
                shape[dim] = dim == 0 ? parts : kept.size(dim - 1);
                outputStrides[dim] = dim == 0 ? 0 : kept.strides(dim - 1)[0];
                strides[dim] = stride;
                stride *= shape[dim];
            }
            Operand[] operands = {
                new Operand(Operand.Kind.MEMORY, output.dtype(), output.base(), outputStrides),
                new Operand(Operand.Kind.MEMORY, compute, partials, strides)
            };
            Fold merging = new Fold(fold.merge(), fold.merge(), fold.finish());
            Grid outputs = new Grid(shape, dim -> dim > 0, operands, 1);
            Grid ofParts = new Grid(shape, dim -> dim == 0, operands, 1);
            new Job(launcher, merging, compute, identity, elements).run(outputs, ofParts, operands);
        }
    }

    @Override
    public KernelSource source() {
        KernelSource source = new KernelSource("reduce");
        if (specs.size() == 2 && foldedRank == 1) {
            source.type("Input", specs.getLast().dtype()).define("ONLY_INPUT", "Input");
        }
        return source.define("KEPT_RANK", keptRank)
                .define("FOLDED_RANK", foldedRank)
                .define("WIDTH", OperandSpec.width(specs))
                .type("Identity", identity)
                .operands(specs)
                .computeIn(compute)
                .function("step", fold.step())
                .function("merge", fold.merge())
                .function("finish", fold.finish());
    }
}
