/** Plumbing that several modules need: atomic writes, safe text, and raw access to fields. Not stable API. */
@NullMarked
package dev.tensorrepl.common;

import org.jspecify.annotations.NullMarked;
