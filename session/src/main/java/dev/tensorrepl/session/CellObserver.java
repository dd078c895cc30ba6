package dev.tensorrepl.session;

import dev.tensorrepl.display.Display;
import dev.tensorrepl.session.source.Cell;

/** Is told of each cell that a session numbers. */
public interface CellObserver {
    void started(int number, Cell cell);

    /** Returns what to show after the cell, which may have failed. */
    Display ended(int number, Cell cell);
}
