/** Layers of neural networks and their functions, with the names, defaults and keys of PyTorch. */
@NullMarked
package dev.tensorrepl.nn;

import org.jspecify.annotations.NullMarked;
