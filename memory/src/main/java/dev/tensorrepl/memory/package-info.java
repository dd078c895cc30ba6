/**
 * A caching allocator over any source of addresses. Its buffers are freed when they become unreachable.
 *
 * <p>Only {@link dev.tensorrepl.memory.OutOfDeviceMemoryException} is stable API; the rest serves the other modules.
 */
@NullMarked
package dev.tensorrepl.memory;

import org.jspecify.annotations.NullMarked;
