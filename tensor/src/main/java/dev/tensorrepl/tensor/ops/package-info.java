/** The op families. Each checks its arguments, allocates, calls a kernel, and tells autograd its derivative. Internal: not stable API. */
@NullMarked
package dev.tensorrepl.tensor.ops;

import org.jspecify.annotations.NullMarked;
