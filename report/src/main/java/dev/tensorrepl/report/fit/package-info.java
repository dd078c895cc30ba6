/** What a step's peak would be with a remedy, worked out from the lifetimes of its buffers. */
@NullMarked
package dev.tensorrepl.report.fit;

import org.jspecify.annotations.NullMarked;
