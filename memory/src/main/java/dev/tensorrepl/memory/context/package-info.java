/** When, and for which thread, something is allocated. */
@NullMarked
package dev.tensorrepl.memory.context;

import org.jspecify.annotations.NullMarked;
