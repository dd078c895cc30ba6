/** The host's memory as a source of segments, and what the system says of it. */
@NullMarked
package dev.tensorrepl.memory.host;

import org.jspecify.annotations.NullMarked;
