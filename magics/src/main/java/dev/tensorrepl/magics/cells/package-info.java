/** What magics know of cells: their flags and code, and how tensors in a cell are freed and shown. */
@NullMarked
package dev.tensorrepl.magics.cells;

import org.jspecify.annotations.NullMarked;
