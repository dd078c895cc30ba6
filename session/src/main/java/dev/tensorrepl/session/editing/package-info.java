/** Carries a session's objects and older code over to the new version of an edited class or method. */
@NullMarked
package dev.tensorrepl.session.editing;

import org.jspecify.annotations.NullMarked;
