/** Measures the running process, and joins that with a search for holders into a report. */
@NullMarked
package dev.tensorrepl.report.process;

import org.jspecify.annotations.NullMarked;
