package dev.tensorrepl.cuda;

import dev.tensorrepl.tensor.backend.ScalarType;
import java.util.function.LongConsumer;

/** An argsort, as the passes of a bitonic network. */
record SortKernel(ScalarType key) implements Variant {
    static void run(
            KernelLauncher launcher,
            ScalarType key,
            long rows,
            long length,
            boolean descending,
            long keys,
            long indices) {
        long count = rows * length;
        LongConsumer pass = partner -> launcher.launch(
                new SortKernel(key),
                count,
                new Arguments().add(count, length, keys, indices, descending ? 1 : 0, partner));
        pass.accept(0);
        for (long sorted = 1; sorted < length; sorted *= 2) {
            // Two sorted runs are merged by comparing them mirrored, and then at ever smaller distances.
            pass.accept(2 * sorted - 1);
            for (long distance = sorted / 2; distance > 0; distance /= 2) {
                pass.accept(distance);
            }
        }
    }

    @Override
    public String template() {
        return "sort";
    }

    @Override
    public KernelSource source() {
        return new KernelSource().type("Key", key);
    }
}
