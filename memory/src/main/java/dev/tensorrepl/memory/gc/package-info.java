/** Finds an allocator's dead buffers by making the JVM collect. */
@NullMarked
package dev.tensorrepl.memory.gc;

import org.jspecify.annotations.NullMarked;
