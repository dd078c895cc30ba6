package dev.tensorrepl.common;

/**
 * A class whose static initializer overflows the stack can never be used again. An op initializes classes the first time
 * that it runs, so that time it overflows at its very start if it is near the end of the stack.
 */
public final class StackHeadroom {
    private static final int FRAMES = 1_200;

    private static final ClassValue<Boolean> CHECKED = new ClassValue<>() {
        @Override
        protected Boolean computeValue(Class<?> op) {
            return descend(FRAMES, 1, 2, 3, 4, 5, 6) != 0;
        }
    };

    private StackHeadroom() {}

    public static void checkOnce(Class<?> op) {
        var _ = CHECKED.get(op);
    }

    /** The arguments are used after the call, so that even a compiled frame has to keep them. */
    private static long descend(int frames, long a, long b, long c, long d, long e, long f) {
        return frames == 0 ? a : (((descend(frames - 1, b, c, d, e, f, a + frames) * a + b) * c + d) * e) + f;
    }
}
