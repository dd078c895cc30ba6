/** The functions of layers, with their gradients. They work in bounded tiles, on the kernels of any device. */
@NullMarked
package dev.tensorrepl.nn.ops;

import org.jspecify.annotations.NullMarked;
