/** An allocator's trace and last state, as a file or a session recorded them. */
@NullMarked
package dev.tensorrepl.report.trace;

import org.jspecify.annotations.NullMarked;
