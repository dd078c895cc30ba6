package dev.tensorrepl.launcher;

import java.util.stream.IntStream;

/** For the random tests in which each seed costs many full collections. {@code -Dseeds=N} runs more. */
final class Seeds {
    private Seeds() {}

    static IntStream usually(int count) {
        return IntStream.rangeClosed(1, Integer.getInteger("seeds", count));
    }
}
