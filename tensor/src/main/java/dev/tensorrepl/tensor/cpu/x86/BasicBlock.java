package dev.tensorrepl.tensor.cpu.x86;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntConsumer;
import org.jspecify.annotations.Nullable;

/** Straight-line vector code on values, which get registers when it is written out, and slots in the frame when those run out. */
public final class BasicBlock {
    /** The JVM leaves native code 80 KiB of stack. */
    private static final int LARGEST_FRAME = 32 << 10;

    private static final int WHOLE = 16;

    /** A value in a vector register, of which only some bytes may count. */
    public static final class Value {
        public final int bytes;
        private @Nullable AsmOperand place;
        private int lastUse;

        public Value(int bytes, @Nullable AsmOperand place) {
            this.bytes = Math.max(WHOLE, bytes);
            this.place = place;
        }

        public AsmOperand place() {
            return requireNonNull(place);
        }
    }

    private record Step(Value result, IntConsumer code, List<Value> inputs) {}

    private final Assembler asm;
    private final List<Step> steps = new ArrayList<>();

    /** A register that each step may use besides its target. */
    public final int spare;

    public BasicBlock(Assembler asm) {
        this.asm = asm;
        this.spare = asm.isa.registers - 1;
    }

    /** The code is given the register for its result, which none of its inputs is in. */
    public Value step(int bytes, IntConsumer code, Value... inputs) {
        Value result = new Value(bytes, null);
        steps.add(new Step(result, code, List.of(inputs)));
        return result;
    }

    /** The result may be narrower or wider than the input. */
    public Value unary(Opcode op, int bytes, Value x) {
        return step(bytes, target -> asm.vector(op, Math.max(bytes, x.bytes), target, 0, x.place()), x);
    }

    public Value binary(Opcode op, Value x, Value y) {
        return step(x.bytes, target -> asm.vector(op, x.bytes, target, register(x, spare), y.place()), x, y);
    }

    /** Returns the register that a value is in, after loading it into the given one if it is in none. */
    public int register(Value value, int otherwise) {
        return value.place instanceof AsmOperand.Register(int number) ? number : load(value, otherwise);
    }

    public int load(Value value, int register) {
        asm.vector(Opcode.Floats.LOAD.of(false), value.bytes, register, 0, value.place());
        return register;
    }

    /** Has the two halves of the steps take turns. They must be alike, and neither may use the other's values. */
    public void interleave() {
        List<Step> halves = List.copyOf(steps);
        for (int i = 0; i < halves.size(); i++) {
            steps.set(i, halves.get(i / 2 + i % 2 * (halves.size() / 2)));
        }
    }

    /** Writes the code. It may use the frame from an offset on, and returns where its part ends. */
    public int write(int frameStart) {
        for (int i = 0; i < steps.size(); i++) {
            for (Value input : steps.get(i).inputs) {
                input.lastUse = i;
            }
        }
        int spilled = spare - 1;
        Map<Value, Integer> homes = new HashMap<>();
        BitSet taken = new BitSet();
        int end = frameStart;
        for (int i = 0; i < steps.size(); i++) {
            Step step = steps.get(i);
            int home = taken.nextClearBit(0);
            taken.set(home);
            homes.put(step.result, home);
            step.code.accept(Math.min(home, spilled));
            if (home < spilled) {
                step.result.place = new AsmOperand.Register(home);
            } else {
                int offset = frameStart + (home - spilled) * Assembler.SLOT;
                end = Math.max(end, offset + Assembler.SLOT);
                step.result.place = new AsmOperand.Memory(Assembler.RSP, offset);
                asm.vector(Opcode.Floats.STORE.of(false), step.result.bytes, spilled, 0, step.result.place);
            }
            for (Value input : step.inputs) {
                if (input.lastUse == i && homes.containsKey(input)) {
                    taken.clear(homes.get(input));
                }
            }
            taken.set(home, step.result.lastUse > i);
        }
        if (end > LARGEST_FRAME) {
            throw new UnsupportedOperationException("too many values at once");
        }
        return end;
    }
}
