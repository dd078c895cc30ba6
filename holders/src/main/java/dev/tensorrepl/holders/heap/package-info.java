/** A Java heap as numbered objects with classes and fields, wherever it comes from. */
@NullMarked
package dev.tensorrepl.holders.heap;

import org.jspecify.annotations.NullMarked;
