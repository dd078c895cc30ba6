package dev.tensorrepl.holders.heap;

import java.util.List;
import java.util.function.Supplier;

/**
 * A thread of the program.
 *
 * @param object its {@link Thread}
 * @param frames gives its stack, the innermost frame first, which may take a while
 * @param showsValues whether its frames have their values, which a running thread does not show
 */
public record HeapThread(int object, long id, String name, Supplier<List<Frame>> frames, boolean showsValues) {

    /** A call in progress, with the objects in its local variables and on its operand stack. */
    public record Frame(StackTraceElement place, List<Integer> locals, List<Integer> operands) {}
}
