/** The CPU backend: loops generated from formulas, and the threads that run them. Internal: not stable API. */
@NullMarked
package dev.tensorrepl.tensor.cpu;

import org.jspecify.annotations.NullMarked;
