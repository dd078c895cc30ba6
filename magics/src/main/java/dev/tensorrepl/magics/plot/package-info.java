/** Boils tensors, arrays and lists of any size down to plots, histograms and pictures. */
@NullMarked
package dev.tensorrepl.magics.plot;

import org.jspecify.annotations.NullMarked;
