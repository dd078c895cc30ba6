/** Says who holds a Java program's memory, on the heap and off it. Start at {@link dev.tensorrepl.why.Why}. */
@NullMarked
package dev.tensorrepl.why;

import org.jspecify.annotations.NullMarked;
