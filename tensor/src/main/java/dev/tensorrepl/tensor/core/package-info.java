/** What a tensor is, and what every op needs: layouts, views, copies, the calls of a backend, and autograd. Internal: not stable API. */
@NullMarked
package dev.tensorrepl.tensor.core;

import org.jspecify.annotations.NullMarked;
