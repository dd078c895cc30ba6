/** Reports on another JVM, from its running process or from a heap dump. The message of an {@link java.io.IOException} is a clause for a sentence that names the process or the file. */
@NullMarked
package dev.tensorrepl.attach;

import org.jspecify.annotations.NullMarked;
