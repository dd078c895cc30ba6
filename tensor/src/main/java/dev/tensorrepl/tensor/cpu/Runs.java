package dev.tensorrepl.tensor.cpu;

import dev.tensorrepl.tensor.backend.Grid;
import dev.tensorrepl.tensor.cpu.loop.Workers;

/** Cuts a grid into runs along its inner dimension. */
final class Runs {
    /** Works on some elements along the inner dimension. It may change the array of addresses. */
    interface Run {
        void accept(long[] at, int count);
    }

    private Runs() {}

    /** Shares runs of at most {@code longest} positions, with this much work at each, between the threads. */
    static void share(Grid grid, long[] bases, int longest, long work, Run run) {
        Workers.forEach(
                count(grid, longest),
                Math.min(longest, grid.innerSize()) * work,
                index -> runAt(grid, bases, longest, index, run));
    }

    static void inOrder(Grid grid, long[] bases, Run run) {
        Workers.runInOrder(count(grid, Workers.CHUNK), index -> runAt(grid, bases, Workers.CHUNK, index, run));
    }

    private static long count(Grid grid, int longest) {
        return grid.count() == 0 ? 0 : grid.count() / grid.innerSize() * Math.ceilDiv(grid.innerSize(), longest);
    }

    private static void runAt(Grid grid, long[] bases, int longest, long index, Run run) {
        long inRow = Math.ceilDiv(grid.innerSize(), longest);
        long first = index % inRow * longest;
        long[] at = bases.clone();
        grid.seek(at, grid.rank() - 1, index / inRow);
        Grid.advance(at, grid.innerStrides(), first);
        run.accept(at, (int) Math.min(longest, grid.innerSize() - first));
    }
}
