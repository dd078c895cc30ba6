package dev.tensorrepl.tensor.core;

/** An input of a formula. */
public sealed interface Term permits TensorImpl, Literal {}
