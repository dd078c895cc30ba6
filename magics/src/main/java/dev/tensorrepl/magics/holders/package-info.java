/**
 * Finds who holds each buffer, by what path, and what letting go would free. It reads fields directly, so it runs none
 * of the user's code, and nothing here outlives the report that asked for it.
 */
@NullMarked
package dev.tensorrepl.magics.holders;

import org.jspecify.annotations.NullMarked;
