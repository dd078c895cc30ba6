/**
 * Finds the paths from roots to targets in a {@link dev.tensorrepl.holders.heap.Heap}, and what cutting references
 * would free. A {@link dev.tensorrepl.holders.HeapModel} says what the targets are. Only fields are read, so none of
 * the program's code runs. Start at {@link dev.tensorrepl.holders.HolderSearch}.
 */
@NullMarked
package dev.tensorrepl.holders;

import org.jspecify.annotations.NullMarked;
