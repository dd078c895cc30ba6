package dev.tensorrepl.holders;

import java.lang.reflect.InaccessibleObjectException;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The objects on a thread's stack, which only that thread can read. It needs {@code java.lang} opened, as the
 * launcher's JVM flags do.
 *
 * @param locals the local variables of the user's code, and of what called it
 * @param passing operands, and what the innermost library call works on: all that is likely to be gone in a moment
 * @param frame the innermost of the user's
 */
record LiveStack(
        List<Object> locals, List<Object> passing, @Nullable StackTraceElement frame) {

    /** Empty if this JVM does not show a frame's values. */
    static Optional<LiveStack> ofThisThread(HeapModel model) {
        try {
            Class<?> type = Class.forName("java.lang.LiveStackFrame");
            StackWalker walker = (StackWalker) opened(type.getMethod("getStackWalker", Set.class))
                    .invoke(null, Set.of(StackWalker.Option.RETAIN_CLASS_REFERENCE));
            Method getLocals = opened(type.getMethod("getLocals"));
            Method getOperands = opened(type.getMethod("getStack"));
            List<Object> locals = new ArrayList<>();
            List<Object> passing = new ArrayList<>();
            StackTraceElement usersFrame = null;
            for (StackWalker.StackFrame frame : walker.walk(Stream::toList)) {
                Class<?> owner = frame.getDeclaringClass();
                if (usersFrame == null && !Origin.isJdk(owner) && model.originOf(owner) == Origin.USER) {
                    usersFrame = frame.toStackTraceElement();
                }
                addAll(usersFrame == null ? passing : locals, getLocals.invoke(frame));
                addAll(passing, getOperands.invoke(frame));
            }
            return Optional.of(new LiveStack(locals, passing, usersFrame));
        } catch (ReflectiveOperationException | InaccessibleObjectException e) {
            return Optional.empty();
        }
    }

    private static Method opened(Method method) {
        method.setAccessible(true);
        return method;
    }

    private static void addAll(List<Object> to, Object slots) {
        Stream.of((Object[]) slots).filter(Objects::nonNull).forEach(to::add);
    }
}
