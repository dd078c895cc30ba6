/** What is preloaded in a session. The magics are in the packages below, one class each. It knows nothing of terminals or Jupyter. */
@NullMarked
package dev.tensorrepl.magics;

import org.jspecify.annotations.NullMarked;
