package dev.tensorrepl.magics.memory;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.display.Display;
import dev.tensorrepl.memory.gc.FullCollection;
import dev.tensorrepl.session.CellObserver;
import dev.tensorrepl.session.source.Cell;

/** Gives back the Java heap that a report on many objects took, so that looking at memory does not cost any. */
final class HeapTrimmer implements CellObserver {
    private static final long WORTH_A_COLLECTION = 32 * Bytes.MIB;

    private long heapAtStart;

    @Override
    public void started(int number, Cell cell) {
        heapAtStart = Runtime.getRuntime().totalMemory();
    }

    @Override
    public Display ended(int number, Cell cell) {
        if (cell.isMagic() && Runtime.getRuntime().totalMemory() - heapAtStart > WORTH_A_COLLECTION) {
            FullCollection.run();
        }
        return Display.group();
    }
}
