/** Makes a report from a capture and a graph of the objects that hold its blocks. */
@NullMarked
package dev.tensorrepl.report.diagnosis;

import org.jspecify.annotations.NullMarked;
