/** What a recording says: what grows, what other settings would do, and the verdict. */
@NullMarked
package dev.tensorrepl.report.explain;

import org.jspecify.annotations.NullMarked;
