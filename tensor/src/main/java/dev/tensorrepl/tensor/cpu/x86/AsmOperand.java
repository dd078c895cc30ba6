package dev.tensorrepl.tensor.cpu.x86;

/** An operand of an instruction. */
public sealed interface AsmOperand {
    /** A general, vector or mask register; the instruction says which. */
    record Register(int number) implements AsmOperand {}

    /** The address {@code base + index * scale + offset}. A scale of 0 means no index. */
    record Memory(int base, int index, int scale, int offset) implements AsmOperand {
        public Memory(int base, int offset) {
            this(base, 0, 0, offset);
        }
    }

    /** A vector that lies {@code distance} bytes before the code. */
    record Constant(int distance) implements AsmOperand {}
}
