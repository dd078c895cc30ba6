/** The size rules of each allocator: rounding, segments, splitting and reuse. */
@NullMarked
package dev.tensorrepl.memory.policy;

import org.jspecify.annotations.NullMarked;
