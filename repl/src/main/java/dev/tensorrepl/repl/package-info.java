/** The terminal front end: the prompt, the script runner, and displays drawn as text. It knows nothing of tensors. */
@NullMarked
package dev.tensorrepl.repl;

import org.jspecify.annotations.NullMarked;
