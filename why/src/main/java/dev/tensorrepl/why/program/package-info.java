/** Any running Java program, as a search for holders sees it. */
@NullMarked
package dev.tensorrepl.why.program;

import org.jspecify.annotations.NullMarked;
