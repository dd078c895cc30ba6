/** The memory reports for a snapshot file, and replay. */
@NullMarked
package dev.tensorrepl.magics.snapshot;

import org.jspecify.annotations.NullMarked;
