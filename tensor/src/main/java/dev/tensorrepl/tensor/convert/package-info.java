/** Tensors as Java's arrays and as text. Internal: not stable API. */
@NullMarked
package dev.tensorrepl.tensor.convert;

import org.jspecify.annotations.NullMarked;
