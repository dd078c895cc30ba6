/** Weighs all objects on the Java heap by who keeps them, in memory that is small beside that heap. */
@NullMarked
package dev.tensorrepl.holders.census;

import org.jspecify.annotations.NullMarked;
