/** Rewrites bytecode so that it counts its references to tensors. It needs no JShell. Internal: not stable API. */
@NullMarked
package dev.tensorrepl.tensor.weaving;

import org.jspecify.annotations.NullMarked;
