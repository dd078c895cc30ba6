/** Knows which objects of the JDK and of libraries own memory outside the Java heap, from their fields alone. */
@NullMarked
package dev.tensorrepl.holders.offheap;

import org.jspecify.annotations.NullMarked;
