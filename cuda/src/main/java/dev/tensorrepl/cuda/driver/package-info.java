/** NVIDIA's driver and compiler: finding them, contexts, memory, and compiled kernels on disk. */
@NullMarked
package dev.tensorrepl.cuda.driver;

import org.jspecify.annotations.NullMarked;
