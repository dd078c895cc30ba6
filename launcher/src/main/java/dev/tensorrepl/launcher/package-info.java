/** The command line: the only place where the other modules are wired together. */
@NullMarked
package dev.tensorrepl.launcher;

import org.jspecify.annotations.NullMarked;
