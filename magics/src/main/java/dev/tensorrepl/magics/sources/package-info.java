/** The memory reports that are not about this session: those on a snapshot, a heap dump or another JVM. */
@NullMarked
package dev.tensorrepl.magics.sources;

import org.jspecify.annotations.NullMarked;
