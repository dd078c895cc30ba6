/** What woven code calls in order to count its references to tensors. Internal: not stable API. */
@NullMarked
package dev.tensorrepl.tensor.counting;

import org.jspecify.annotations.NullMarked;
