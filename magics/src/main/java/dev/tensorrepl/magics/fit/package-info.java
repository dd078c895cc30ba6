/** Makes a step fit a device: the remedies for its peak, and the search for the largest batch. */
@NullMarked
package dev.tensorrepl.magics.fit;

import org.jspecify.annotations.NullMarked;
