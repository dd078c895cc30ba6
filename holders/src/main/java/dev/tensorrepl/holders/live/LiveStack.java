package dev.tensorrepl.holders.live;

import java.lang.reflect.InaccessibleObjectException;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The objects on a thread's stack, which only that thread can read. It needs {@code java.lang} opened, as the
 * launcher's JVM flags do.
 */
public final class LiveStack {
    record Frame(StackTraceElement place, List<?> locals, List<?> operands) {}

    final List<Frame> frames = new ArrayList<>();

    private LiveStack() {}

    /** Returns nothing if this JVM does not show a frame's values, so that a heap dump has to. */
    public static Optional<LiveStack> ofThisThread() {
        try {
            Class<?> type = Class.forName("java.lang.LiveStackFrame");
            StackWalker walker = (StackWalker) opened(type.getMethod("getStackWalker", Set.class))
                    .invoke(null, Set.of(StackWalker.Option.RETAIN_CLASS_REFERENCE));
            Method getLocals = opened(type.getMethod("getLocals"));
            Method getOperands = opened(type.getMethod("getStack"));
            LiveStack stack = new LiveStack();
            for (StackWalker.StackFrame frame : walker.walk(Stream::toList)) {
                stack.frames.add(new Frame(
                        frame.toStackTraceElement(),
                        present(getLocals.invoke(frame)),
                        present(getOperands.invoke(frame))));
            }
            return Optional.of(stack);
        } catch (ReflectiveOperationException | InaccessibleObjectException e) {
            return Optional.empty();
        }
    }

    private static Method opened(Method method) {
        method.setAccessible(true);
        return method;
    }

    private static List<?> present(Object slots) {
        return Stream.of((@Nullable Object[]) slots).flatMap(Stream::ofNullable).toList();
    }
}
