/** The magics that add libraries, from files and from Maven repositories. */
@NullMarked
package dev.tensorrepl.magics.classpath;

import org.jspecify.annotations.NullMarked;
