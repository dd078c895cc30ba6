package dev.tensorrepl.tensor.core;

import static java.util.Objects.requireNonNull;

import dev.tensorrepl.common.StackHeadroom;
import dev.tensorrepl.memory.Allocator;
import dev.tensorrepl.memory.Place;
import java.util.Arrays;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * What one thread's running ops own. Every tensor that an op makes starts as its own and is released when it ends, so
 * the families need no care for their views and intermediate results. Whatever outlives the op must retain its tensor.
 */
public final class OpScope {
    private static final ThreadLocal<OpScope> CURRENT = ThreadLocal.withInitial(OpScope::new);
    private static final int USUAL_CAPACITY = 32;

    private static final int LOOKUPS_TO_TAKE_OVER = 1024;

    /** A small op asks for its scope several times, and a thread-local each time would show. Any thread may set this. */
    private static OpScope busiest = CURRENT.get();

    private final long thread = Thread.currentThread().threadId();
    private int lookups;
    private @Nullable TensorImpl[] owned = new TensorImpl[USUAL_CAPACITY];
    private int count;
    private int depth;

    /** Where the innermost op was called, as {@link #placeFrom} tells it. */
    private @Nullable Place place;

    private @Nullable Allocator placeFrom;

    /** Set by woven code just before a call whose result it will release. The callee takes it back. */
    public boolean expected;

    /** Set while the library reads or writes a field by reflection, and keeps its counts right. */
    public boolean usesField;

    /** The line of compiled code that is calling the library. */
    public @Nullable CodePlace site;

    /** What the REPL is about to show. */
    public @Nullable Object shown;

    public Activity activity = Activity.NONE;

    /** Marks the nodes that a {@link Checkpoint} makes, while one runs. */
    Checkpoint.@Nullable Region region;

    /** A {@link Supplier} that may throw a checked exception, as reading a file does. */
    public interface Work<T extends @Nullable Object, E extends Exception> {
        T get() throws E;
    }

    public interface Action<E extends Exception> {
        void run() throws E;
    }

    private OpScope() {}

    public static OpScope current() {
        OpScope likely = busiest;
        return likely.thread == Thread.currentThread().threadId() ? likely : lookUp();
    }

    private static OpScope lookUp() {
        OpScope scope = CURRENT.get();
        if (++scope.lookups % LOOKUPS_TO_TAKE_OVER == 0) {
            busiest = scope;
        }
        return scope;
    }

    /** Runs an op whose result goes to its caller: as a count if that expects one, and otherwise to the collector. */
    public static TensorImpl result(Supplier<TensorImpl> op) {
        OpScope scope = current();
        boolean counted = scope.takeExpected();
        StackHeadroom.checkOnce(op.getClass());
        if (scope.region != null) {
            scope.region.numbers = 0;
        }
        int mark = scope.open();
        try {
            TensorImpl result = op.get();
            if (!counted) {
                result.escape();
            } else if (scope.count > mark && result.equals(scope.owned[scope.count - 1])) {
                scope.owned[--scope.count] = null;
            } else {
                result.retain();
            }
            return result;
        } finally {
            scope.close(mark);
        }
    }

    /** Runs an op, or a step of one, whose result is no tensor. */
    public static <T extends @Nullable Object, E extends Exception> T call(Work<T, E> op) throws E {
        OpScope scope = current();
        int mark = scope.open(op);
        try {
            return op.get();
        } finally {
            scope.close(mark);
        }
    }

    /** Runs an op, or a step of one, that has no result. */
    public static <E extends Exception> void run(Action<E> op) throws E {
        OpScope scope = current();
        int mark = scope.open(op);
        try {
            op.run();
        } finally {
            scope.close(mark);
        }
    }

    /** Runs a step of an op, and frees all that it made but its result. */
    public static <E extends Exception> TensorImpl step(Work<TensorImpl, E> step) throws E {
        TensorImpl result = call(() -> step.get().retain());
        current().own(result);
        return result;
    }

    public boolean takeExpected() {
        boolean was = expected;
        expected = false;
        return was;
    }

    /** Takes over one of the caller's counts of a tensor, and releases it when the running op ends. */
    public void own(TensorImpl tensor) {
        if (depth == 0) {
            tensor.escape();
            return;
        }
        if (count == owned.length) {
            owned = Arrays.copyOf(owned, 2 * count);
        }
        owned[count++] = tensor;
    }

    /** Where the running op was called. It is worked out once, since that may take a walk of the stack. */
    @Nullable
    Place place(Allocator allocator) {
        if (depth == 0 || !allocator.equals(placeFrom)) {
            Place cell = allocator.here();
            place = site != null && allocator.isTracing() ? site.calledFrom(cell) : cell;
            placeFrom = allocator;
        }
        return place;
    }

    /** Only the outermost scope checks the stack, which leaves room for those inside it. */
    private int open(Object op) {
        if (depth == 0) {
            StackHeadroom.checkOnce(op.getClass());
        }
        return open();
    }

    private int open() {
        placeFrom = null;
        depth++;
        return count;
    }

    private void close(int mark) {
        depth--;
        placeFrom = null;
        while (count > mark) {
            TensorImpl tensor = requireNonNull(owned[--count]);
            owned[count] = null;
            tensor.release();
        }
        if (depth == 0 && owned.length > USUAL_CAPACITY) {
            owned = new TensorImpl[USUAL_CAPACITY];
        }
    }
}
