package example;

import dev.tensorrepl.why.Why;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;

/** A program that leaks what the JVM keeps for it: threads, class loaders and dead objects. */
public final class BusyProgram {
    public static final List<ExecutorService> POOLS = new ArrayList<>();
    static final List<Object> PLUGINS = new ArrayList<>();
    static final Semaphore LOCK = new Semaphore(0);

    static final class Connection {
        final byte[] data = new byte[1 << 20];

        @Override
        @SuppressWarnings({"removal", "Finalize"})
        protected void finalize() {
            LOCK.acquireUninterruptibly();
        }
    }

    private BusyProgram() {}

    public static void main(String[] args) throws Exception {
        try {
            Why.assertNoGrowth(() -> {
                for (int i = 0; i < 50; i++) {
                    Executors.newFixedThreadPool(1).execute(() -> {});
                }
            });
        } catch (AssertionError e) {
            System.out.println(e.getMessage());
        }
        for (int i = 0; i < 200; i++) {
            POOLS.add(Executors.newSingleThreadExecutor());
            POOLS.getLast().execute(() -> {});
        }
        URL[] gson = {
            Class.forName("com.google.gson.Gson")
                    .getProtectionDomain()
                    .getCodeSource()
                    .getLocation()
        };
        for (int i = 0; i < 10; i++) {
            ClassLoader loader = new URLClassLoader(gson, null);
            PLUGINS.add(
                    loader.loadClass("com.google.gson.Gson").getConstructor().newInstance());
        }
        for (int i = 0; i < 20; i++) {
            var _ = new Connection();
        }
        while (!LOCK.hasQueuedThreads()) {
            System.gc();
        }
        System.out.println(Why.report());
        System.exit(0);
    }
}
