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
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The hooks of woven code. Each takes any object or null, and minds only tensors.
 *
 * <p>Woven code has a count for each reference in a variable or on its operand stack. Before a tensor goes anywhere
 * else, it escapes. So all other code only ever sees tensors that have escaped, for which counting does nothing.
 */
public final class Counts {
    private static volatile @Nullable CodePlace[] sites = new CodePlace[64];
    private static final Map<CodePlace, Integer> SITE_NUMBERS = new HashMap<>();

    private Counts() {}

    public static @Nullable Object retain(@Nullable Object value) {
        if (value instanceof TensorHandle tensor) {
            unwrap(tensor).retain();
        }
        return value;
    }

    public static void release(@Nullable Object value) {
        if (value instanceof TensorHandle tensor) {
            unwrap(tensor).release();
        } else if (value instanceof TensorHandle[] varargs) {
            for (TensorHandle each : varargs) {
                release(each);
            }
        }
    }

    public static void escape(@Nullable Object value) {
        if (value instanceof TensorHandle tensor) {
            unwrap(tensor).escape();
        } else if (value instanceof TensorHandle[] varargs) {
            for (TensorHandle each : varargs) {
                escape(each);
            }
        }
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
        if (value instanceof TensorHandle tensor && !unwrap(tensor).tryRetain()) {
            return false;
        } else if (!enter()) {
            escape(value);
        }
        return true;
    }

    /** Keeps the value of a cell until the next call, since another thread may replace its variable while it is shown. */
    public static void show(@Nullable Object value) {
        OpScope scope = OpScope.current();
        TensorImpl old = scope.shown;
        scope.shown = value instanceof TensorHandle tensor && !unwrap(tensor).hasEscaped()
                ? unwrap(tensor).retain()
                : null;
        if (old != null) {
            old.release();
        }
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
