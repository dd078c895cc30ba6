/** The private names of the JDK's classes, which are checked before they are trusted. Start at {@code JdkLayout}. */
@NullMarked
package dev.tensorrepl.holders.jdk;

import org.jspecify.annotations.NullMarked;
