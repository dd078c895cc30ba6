/** Loops that are generated from formulas, and the threads that run them. Internal: not stable API. */
@NullMarked
package dev.tensorrepl.tensor.cpu.loop;

import org.jspecify.annotations.NullMarked;
