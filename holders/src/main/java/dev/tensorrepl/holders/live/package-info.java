/** The heap of this JVM. No other package of the analysis touches the program's objects. */
@NullMarked
package dev.tensorrepl.holders.live;

import org.jspecify.annotations.NullMarked;
