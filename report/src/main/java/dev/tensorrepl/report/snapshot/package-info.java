/** The files in which a capture is saved. */
@NullMarked
package dev.tensorrepl.report.snapshot;

import org.jspecify.annotations.NullMarked;
