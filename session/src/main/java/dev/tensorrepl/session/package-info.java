/**
 * Cells on an in-process JShell that holds on to nothing: splitting, evaluation, variables, completion, and the model
 * of magics that return displays. It knows nothing of tensors or terminals.
 */
@NullMarked
package dev.tensorrepl.session;

import org.jspecify.annotations.NullMarked;
