/** JShell as a compiler that runs nothing and keeps no value. */
@NullMarked
package dev.tensorrepl.session.jshell;

import org.jspecify.annotations.NullMarked;
