/**
 * Finds the paths from roots to targets on the Java heap, and what cutting references would free. A {@link
 * dev.tensorrepl.holders.HeapModel} says what the roots and targets are. Fields are read directly, so none of the
 * program's code runs. Start at {@link dev.tensorrepl.holders.HolderSearch}.
 */
@NullMarked
package dev.tensorrepl.holders;

import org.jspecify.annotations.NullMarked;
