/** Writing that never leaves half a file, for tensors, the session and caches alike. Internal: not stable API. */
@NullMarked
package dev.tensorrepl.io;

import org.jspecify.annotations.NullMarked;
