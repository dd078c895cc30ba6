/** A heap that is read from an HPROF file. */
@NullMarked
package dev.tensorrepl.holders.dump;

import org.jspecify.annotations.NullMarked;
