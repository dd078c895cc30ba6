package dev.tensorrepl.cuda;

import dev.tensorrepl.tensor.backend.Backend;
import dev.tensorrepl.tensor.backend.ScalarType;
import java.util.function.LongConsumer;

/** An argsort, as the passes of a bitonic network. */
record SortKernel(ScalarType key) implements Variant {
    static void run(KernelLauncher launcher, Backend.Sort sort, long keys, long indices) {
        long count = sort.rows() * sort.length();
        LongConsumer pass = partner -> launcher.launch(
                new SortKernel(sort.dtype()),
                count,
                new Arguments().add(count, sort.length(), keys, indices, sort.descending() ? 1 : 0, partner));
        pass.accept(0);
        for (long sorted = 1; sorted < sort.length(); sorted *= 2) {
            // Two sorted runs are merged by comparing them mirrored, and then at ever smaller distances.
            pass.accept(2 * sorted - 1);
            for (long distance = sorted / 2; distance > 0; distance /= 2) {
                pass.accept(distance);
            }
        }
    }

    @Override
    public KernelSource source() {
        return new KernelSource("sort").type("Key", key);
    }
}
