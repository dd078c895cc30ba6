/** What users type: cells, their tokens and lines, scripts and paths. */
@NullMarked
package dev.tensorrepl.session.source;

import org.jspecify.annotations.NullMarked;
