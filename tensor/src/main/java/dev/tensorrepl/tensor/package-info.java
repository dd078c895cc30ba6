/**
 * Tensors with PyTorch's semantics whose memory is freed when they become unreachable. Start at {@link
 * dev.tensorrepl.tensor.Tensors}; {@link dev.tensorrepl.tensor.DeviceMemory} has the counters.
 */
@NullMarked
package dev.tensorrepl.tensor;

import org.jspecify.annotations.NullMarked;
