/** The Jupyter front end: the protocol, and displays as MIME bundles. It knows nothing of tensors. */
@NullMarked
package dev.tensorrepl.kernel;

import org.jspecify.annotations.NullMarked;
