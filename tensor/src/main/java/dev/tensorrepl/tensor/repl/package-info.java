/** What the REPL needs of tensors beyond their API. Internal: not stable API. */
@NullMarked
package dev.tensorrepl.tensor.repl;

import org.jspecify.annotations.NullMarked;
