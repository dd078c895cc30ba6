/** The magics for settings, devices, timing, scripts and help. */
@NullMarked
package dev.tensorrepl.magics.general;

import org.jspecify.annotations.NullMarked;
