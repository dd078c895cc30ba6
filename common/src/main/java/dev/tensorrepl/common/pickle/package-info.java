/** Reads Python's pickles as data. Nothing in one is ever loaded or called. */
@NullMarked
package dev.tensorrepl.common.pickle;

import org.jspecify.annotations.NullMarked;
