/** What all formats share: moving elements in chunks, progress, and refusals. Internal: not stable API. */
@NullMarked
package dev.tensorrepl.tensor.files.io;

import org.jspecify.annotations.NullMarked;
