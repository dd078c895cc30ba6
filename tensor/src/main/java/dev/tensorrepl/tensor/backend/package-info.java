/** What a device must do, and the formulas that it is handed. Internal: not stable API. */
@NullMarked
package dev.tensorrepl.tensor.backend;

import org.jspecify.annotations.NullMarked;
