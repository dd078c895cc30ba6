/** Progress bars, for loops and for loading files. */
@NullMarked
package dev.tensorrepl.magics.progress;

import org.jspecify.annotations.NullMarked;
