/** The magics that look at memory. Each parses its flags, has an {@code Inspection} make reports, and picks a view. */
@NullMarked
package dev.tensorrepl.magics.memory;

import org.jspecify.annotations.NullMarked;
