/** A report as a value: every reserved byte of a capture with its cause, its holders and a fix. */
@NullMarked
package dev.tensorrepl.report;

import org.jspecify.annotations.NullMarked;
