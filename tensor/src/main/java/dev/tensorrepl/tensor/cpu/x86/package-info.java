/** Writes and runs x86-64 machine code. It knows nothing of formulas or tensors. */
@NullMarked
package dev.tensorrepl.tensor.cpu.x86;

import org.jspecify.annotations.NullMarked;
