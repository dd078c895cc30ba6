/** Tensors on NVIDIA's GPUs: JCuda's driver API, kernels generated for NVRTC, and cuBLAS. Internal: not stable API. */
@NullMarked
package dev.tensorrepl.cuda;

import org.jspecify.annotations.NullMarked;
