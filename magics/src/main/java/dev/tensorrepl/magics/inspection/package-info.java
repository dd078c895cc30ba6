/** Looks at a live session: takes captures, finds holders, and records memory for each cell. */
@NullMarked
package dev.tensorrepl.magics.inspection;

import org.jspecify.annotations.NullMarked;
