/** What the code of cells runs on: its thread, its class loader, its variables' slots, and the way back to its lines. */
@NullMarked
package dev.tensorrepl.session.runtime;

import org.jspecify.annotations.NullMarked;
