package dev.tensorrepl.common.pickle;

import java.io.IOException;
import java.util.BitSet;
import org.jspecify.annotations.Nullable;

/**
 * The values that a pickle refers to again. Python notes every container and string in case it is, which for a large
 * file is more than fits in memory, so a first pass finds the few that are.
 */
final class Memo {
    private final long[] wanted;

    /** How many bits are set before each word. */
    private final int[] ranks;

    private final @Nullable Object[] values;

    /** The bytes of the whole pickle. */
    final long length;

    Memo(Scanner in, boolean anyLength) throws IOException {
        BitSet used = new BitSet();
        for (int opcode = in.next(); opcode != Opcode.STOP; opcode = in.next()) {
            if (opcode == Opcode.BINGET || opcode == Opcode.LONG_BINGET) {
                if (in.number > Math.min(in.position() + 256, Integer.MAX_VALUE)) {
                    throw in.damaged("it refers to a value that it never had");
                }
                if (!used.get((int) in.number)) {
                    used.set((int) in.number);
                }
            } else if (Opcode.hasContent(opcode)) {
                in.skipContent(anyLength);
            } else if (opcode == Opcode.GLOBAL || opcode == Opcode.INST) {
                in.global();
            } else if (opcode == Opcode.INT) {
                in.line();
            }
        }
        length = in.position();
        wanted = used.toLongArray();
        ranks = new int[wanted.length];
        for (int i = 1; i < ranks.length; i++) {
            ranks[i] = ranks[i - 1] + Long.bitCount(wanted[i - 1]);
        }
        values = new Object[used.cardinality()];
    }

    void put(long index, Object value) {
        if (index >> 6 < wanted.length && (wanted[(int) (index >> 6)] & (1L << index)) != 0) {
            values[slot(index)] = value;
        }
    }

    /** Returns null if nothing has been put there. */
    @Nullable
    Object get(long index) {
        // The file may have changed between the passes.
        return index >> 6 < wanted.length && slot(index) < values.length ? values[slot(index)] : null;
    }

    private int slot(long index) {
        int word = (int) (index >> 6);
        return ranks[word] + Long.bitCount(wanted[word] & ((1L << index) - 1));
    }
}
