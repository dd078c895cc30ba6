package dev.tensorrepl.memory;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Blocks that were freed lately, by exact size, not yet merged with their neighbours or indexed. A loop asks for the
 * sizes that it has just freed, and gets them back from here in constant time, the warmest first.
 */
final class FastBins {
    private static final int SLOT_BITS = 6;

    /** Each slot is a stack of blocks of one size. */
    private final @Nullable Block[] tops = new Block[1 << SLOT_BITS];

    private long bytes;

    long bytes() {
        return bytes;
    }

    /** Returns false if another size has its slot. */
    boolean offer(Block block) {
        int slot = slotOf(block.size);
        Block top = tops[slot];
        if (top != null && top.size != block.size) {
            return false;
        }
        block.nextSpare = top;
        block.spare = true;
        tops[slot] = block;
        bytes += block.size;
        return true;
    }

    @Nullable
    Block peek(long size) {
        Block top = tops[slotOf(size)];
        return top != null && top.size == size ? top : null;
    }

    /** Takes out what {@link #peek} has returned. */
    void pop(Block block) {
        tops[slotOf(block.size)] = block.nextSpare;
        block.nextSpare = null;
        block.spare = false;
        bytes -= block.size;
    }

    /** Takes every block out, and of each size the one that was freed first comes first. */
    void drain(Consumer<Block> receiver) {
        List<Block> blocks = new ArrayList<>();
        for (int slot = 0; bytes > 0; slot++) {
            for (Block top = tops[slot]; top != null; top = tops[slot]) {
                pop(top);
                blocks.add(top);
                top.spare = true;
            }
        }
        for (Block block : blocks.reversed()) {
            block.spare = false;
            receiver.accept(block);
        }
    }

    private static int slotOf(long size) {
        return (int) ((size * 0x9e3779b97f4a7c15L) >>> (Long.SIZE - SLOT_BITS));
    }
}
