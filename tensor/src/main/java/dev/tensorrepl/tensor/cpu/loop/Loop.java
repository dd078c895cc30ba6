package dev.tensorrepl.tensor.cpu.loop;

/** A generated loop over one run of elements. Operand 0 is the output. */
interface Loop {
    /** Computes elements {@code from} up to {@code to}; element i of operand k is at {@code bases[k] + i * strides[k]}. */
    void run(long[] bases, long[] strides, int from, int to);
}
