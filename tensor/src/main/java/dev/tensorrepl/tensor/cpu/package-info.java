/** The CPU backend: one class for each kind of kernel. Internal: not stable API. */
@NullMarked
package dev.tensorrepl.tensor.cpu;

import org.jspecify.annotations.NullMarked;
