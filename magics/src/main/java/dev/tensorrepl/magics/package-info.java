/** One class for each magic, and what is preloaded in a session. It knows nothing of terminals or Jupyter. */
@NullMarked
package dev.tensorrepl.magics;

import org.jspecify.annotations.NullMarked;
