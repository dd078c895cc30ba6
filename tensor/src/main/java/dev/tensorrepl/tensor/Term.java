package dev.tensorrepl.tensor;

/** An input of a formula. */
sealed interface Term permits Tensor, Literal {}
