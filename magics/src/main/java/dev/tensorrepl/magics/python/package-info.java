/** Suggests the Java for a statement that failed to compile and looks like NumPy or PyTorch. Nothing here runs it. */
@NullMarked
package dev.tensorrepl.magics.python;

import org.jspecify.annotations.NullMarked;
