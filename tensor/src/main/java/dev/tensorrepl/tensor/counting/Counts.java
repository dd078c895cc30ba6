package dev.tensorrepl.tensor.counting;

import static dev.tensorrepl.tensor.core.TensorImpl.unwrap;

import dev.tensorrepl.tensor.backend.Backend;
import dev.tensorrepl.tensor.core.Activity;
import dev.tensorrepl.tensor.core.Backends;
import dev.tensorrepl.tensor.core.CodePlace;
import dev.tensorrepl.tensor.core.OpScope;
import dev.tensorrepl.tensor.core.TensorHandle;
import dev.tensorrepl.tensor.core.TensorImpl;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The hooks of woven code. Each takes any object or null, and minds only tensors and {@link CountedContainers}.
 *
 * <p>Woven code has a count for each reference in a variable, on its operand stack, in such a container or in one of the
 * {@link CountedFields}. Before a tensor goes anywhere else, it escapes. So all other code only ever sees tensors that have
 * escaped, for which counting does nothing, or that have a count which is never released.
 */
public final class Counts {
    private static volatile @Nullable CodePlace[] sites = new CodePlace[64];
    private static final Map<CodePlace, Integer> SITE_NUMBERS = new HashMap<>();

    private Counts() {}

    public static @Nullable Object retain(@Nullable Object value) {
        if (value instanceof TensorHandle tensor) {
            unwrap(tensor).retain();
        } else {
            CountedContainers.retain(value, false);
        }
        return value;
    }

    /** Retains what a variable of the REPL is about to hold. */
    public static @Nullable Object keep(@Nullable Object value) {
        if (value instanceof TensorHandle) {
            return retain(value);
        }
        CountedContainers.retain(value, true);
        return value;
    }

    public static void release(@Nullable Object value) {
        if (value instanceof TensorHandle tensor) {
            unwrap(tensor).release();
        } else {
            CountedContainers.release(value);
        }
    }

    public static void escape(@Nullable Object value) {
        if (value instanceof TensorHandle tensor) {
            unwrap(tensor).escape();
        } else {
            CountedContainers.escape(value);
        }
    }

    /** Runs for a new array, with the arrays in it, and for a record that is being made. Returns it if the caller has a count. */
    public static @Nullable Object made(Object container) {
        if (container instanceof Object[][] rows && rows.length > 0 && rows[0] != null) {
            Arrays.asList(rows).forEach(Counts::made);
        }
        return CountedContainers.add(container, null) ? container : null;
    }

    /** Runs before a record's constructor sets a component. */
    public static void setComponent(Object record, @Nullable Object value) {
        CountedContainers.addComponent(record, value);
    }

    /** Runs before a store into an array that may be counted. */
    public static void setElement(@Nullable Object @Nullable [] array, int index, @Nullable Object value) {
        CountedContainers.store(array, index, value);
    }

    /** Runs after a list that may be counted has made an iterator. Returns that if the caller has a count. */
    public static @Nullable Object iterate(Object iterator, @Nullable Object list) {
        return CountedContainers.has(list) && CountedContainers.add(iterator, retain(list)) ? iterator : null;
    }

    /**
     * Runs an op with several results, whose container goes to its caller: as a count if that expects one.
     *
     * @param container makes a record or an {@code ArrayList} of them
     */
    public static <T> T results(Supplier<List<TensorImpl>> op, Function<List<TensorHandle>, T> container) {
        boolean expected = enter();
        return OpScope.call(() -> {
            List<TensorImpl> results = op.get();
            T made = container.apply(results.stream().map(TensorImpl::handle).toList());
            results.forEach(TensorImpl::retain);
            if (!expected || !CountedContainers.add(made, null)) {
                results.forEach(TensorImpl::escape);
            }
            return made;
        });
    }

    /** Runs for each argument, before a call whose mode {@link Calls} has just told. */
    public static void pass(@Nullable Object argument, int mode) {
        if (!Calls.lends(mode)) {
            escape(argument);
        }
    }

    /** Runs last before such a call, if its result is wanted. */
    public static void expect(int mode) {
        OpScope.current().expected = Calls.handsOver(mode);
    }

    /** Runs after such a call. Returns the result if the caller now has a count of it. */
    public static @Nullable Object claim(@Nullable Object result, int mode) {
        return Calls.handsOver(mode) ? result : null;
    }

    /** Runs first in a method that returns a tensor. Returns whether its caller expects a count. */
    public static boolean enter() {
        return OpScope.current().takeExpected();
    }

    /** Runs last in such a method, before it releases its own counts. {@code counted} is the result, if it has one of that. */
    public static void handOver(@Nullable Object result, @Nullable Object counted, boolean expected) {
        if (expected && counted != null) {
            retain(result);
        } else {
            escape(result);
        }
    }

    /** Runs around each method named {@code forward}, whose receiver may be a layer. */
    public static void enterForward(Object receiver) {
        Activity.enter(receiver);
    }

    public static void leaveForward(@Nullable Object result) {
        Activity.leave(result);
    }

    /** Hands over what a variable of the REPL holds. False if another thread has just replaced and freed that. */
    public static boolean read(@Nullable Object value) {
        if (value instanceof TensorHandle tensor
                ? !unwrap(tensor).tryRetain()
                : !CountedContainers.retain(value, true)) {
            return false;
        } else if (!enter()) {
            escape(value);
        }
        return true;
    }

    /** Keeps the value of a cell until the next call, since another thread may replace its variable while it is shown. */
    public static void show(@Nullable Object value) {
        OpScope scope = OpScope.current();
        Object old = scope.shown;
        boolean counted =
                value instanceof TensorHandle tensor ? !unwrap(tensor).hasEscaped() : CountedContainers.has(value);
        scope.shown = counted ? retain(value) : null;
        release(old);
    }

    /** Runs first in an exception handler. A call that never started has left its announcements behind. */
    public static void unwind(@Nullable Throwable thrown) {
        OpScope scope = OpScope.current();
        scope.expected = false;
        scope.site = null;
        if (thrown instanceof VirtualMachineError) {
            // A stack overflow may have struck in a hook, and cost a release.
            for (Backend device : Backends.opened()) {
                device.allocator().escapeAll();
            }
        }
    }

    /** Runs around each call of the library by compiled code: first with its {@link #site}, and then with 0. */
    public static void at(int site) {
        OpScope.current().site = sites[site];
    }

    /** Numbers a line, from 1 on. */
    public static synchronized int site(CodePlace place) {
        return SITE_NUMBERS.computeIfAbsent(place, _ -> {
            int number = SITE_NUMBERS.size() + 1;
            @Nullable CodePlace[] grown = number < sites.length ? sites : Arrays.copyOf(sites, 2 * number);
            grown[number] = place;
            sites = grown;
            return number;
        });
    }
}
