/** Tables as people save them. docs/files.md has the rules. Internal: not stable API. */
@NullMarked
package dev.tensorrepl.tensor.files.csv;

import org.jspecify.annotations.NullMarked;
