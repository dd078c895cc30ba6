/** The file formats: .npy, .npz, .safetensors, and tables of numbers as text. Internal: not stable API. */
@NullMarked
package dev.tensorrepl.tensor.files;

import org.jspecify.annotations.NullMarked;
