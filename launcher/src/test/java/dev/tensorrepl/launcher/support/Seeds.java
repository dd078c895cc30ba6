package dev.tensorrepl.launcher.support;

import java.util.stream.IntStream;

/** For the random tests in which each seed costs many full collections. {@code -Dseeds=N} runs more. */
public final class Seeds {
    private Seeds() {}

    public static IntStream usually(int count) {
        return IntStream.rangeClosed(1, Integer.getInteger("seeds", count));
    }
}
