/** Rewrites the bytecode of cells, so that it uses slots, can be stopped, knows its line, and frees what is dead. */
@NullMarked
package dev.tensorrepl.session.weaving;

import org.jspecify.annotations.NullMarked;
