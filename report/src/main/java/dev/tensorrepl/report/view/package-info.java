/** Pure functions from a capture or a report to a display, or to JSON. */
@NullMarked
package dev.tensorrepl.report.view;

import org.jspecify.annotations.NullMarked;
