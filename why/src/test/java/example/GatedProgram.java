package example;

import dev.tensorrepl.why.Why;
import java.lang.foreign.Arena;
import java.math.BigInteger;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Runs the cases that its arguments name, and prints each one's name and outcome on a line. */
public final class GatedProgram {
    static final List<Object> KEPT = new ArrayList<>();
    static final Deque<Object> CACHE = new ArrayDeque<>();

    private GatedProgram() {}

    public static void main(String[] cases) {
        for (String name : cases) {
            String outcome;
            try {
                outcome = run(name);
            } catch (AssertionError e) {
                outcome = "failed: " + e.getMessage();
            }
            System.out.println(name + " " + outcome.replace('\n', '|'));
            KEPT.forEach(kept -> {
                if (kept instanceof ExecutorService pool) {
                    pool.close();
                }
            });
            KEPT.clear();
            CACHE.clear();
        }
    }

    private static String run(String name) {
        switch (name) {
            case "clean" -> Why.assertNoGrowth(200, GatedProgram::work);
            case "cache" ->
                repeat(() -> {
                    CACHE.add(List.of(new byte[8 << 10], ByteBuffer.allocateDirect(128 << 10)));
                    if (CACHE.size() > 180) {
                        CACHE.remove();
                    }
                });
            case "dropped" -> repeat(() -> drop(64 << 10));
            case "held" -> repeat(() -> KEPT.add(ByteBuffer.allocateDirect(64 << 10)));
            case "heap" -> repeat(() -> KEPT.add(new byte[2000]));
            case "threads" -> repeat(GatedProgram::startExecutor);
            case "loaders" -> repeat(() -> KEPT.add(new URLClassLoader(new URL[0])));
            case "cleanOnce" -> {
                work();
                Why.assertNoGrowth(GatedProgram::work);
            }
            case "droppedOnce" -> Why.assertNoGrowth(() -> drop(30 << 20));
            case "threadsOnce" ->
                Why.assertNoGrowth(() -> IntStream.range(0, 50).forEach(_ -> startExecutor()));
            case "report" -> {
                return Why.report().toString();
            }
            case "reportDropped" -> {
                IntStream.range(0, 1024).forEach(_ -> drop(1 << 20));
                return Why.report().toString();
            }
            case "reportWaiting" -> {
                IntStream.range(0, 200).forEach(_ -> KEPT.add(ByteBuffer.allocateDirect(1 << 20)));
                KEPT.clear();
                return Why.report().toString();
            }
            default -> throw new IllegalArgumentException(name);
        }
        return "passed";
    }

    private static void repeat(Runnable leak) {
        Why.assertNoGrowth(200, () -> {
            work();
            leak.run();
        });
    }

    @SuppressWarnings("MustBeClosedChecker")
    private static void drop(long bytes) {
        Arena.ofShared().allocate(bytes);
    }

    private static void startExecutor() {
        ExecutorService pool = Executors.newSingleThreadExecutor();
        pool.execute(() -> {});
        KEPT.add(pool);
    }

    /** Makes garbage on and off the heap, and a thread, and gives the compiler something to do. */
    private static void work() {
        String text = IntStream.range(0, 200)
                .mapToObj(i -> "%d=%.2f".formatted(i, Math.sqrt(i)))
                .sorted()
                .collect(Collectors.joining(","))
                .replaceAll("(\\d+)=", "<$1>");
        ByteBuffer.allocateDirect(256 << 10).asCharBuffer().put(text);
        try (ExecutorService pool = Executors.newSingleThreadExecutor()) {
            pool.execute(() -> new BigInteger(text.replaceAll("\\D", "")).pow(3).bitCount());
        }
    }
}
