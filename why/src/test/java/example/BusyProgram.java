package example;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpHandler;
import com.sun.net.httpserver.HttpServer;
import dev.tensorrepl.why.Why;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;

/** A program that leaks what the JVM keeps for it: threads, buffers, class loaders, tasks and dead objects. */
public final class BusyProgram {
    public static final List<ExecutorService> POOLS = new ArrayList<>();
    static final List<Object> PLUGINS = new ArrayList<>();
    static final ScheduledThreadPoolExecutor TIMER = new ScheduledThreadPoolExecutor(1);
    static final Semaphore LOCK = new Semaphore(0);

    static final class Connection {
        final byte[] data = new byte[1 << 20];

        @Override
        @SuppressWarnings({"removal", "Finalize"})
        protected void finalize() {
            LOCK.acquireUninterruptibly();
        }
    }

    static final class Handler implements HttpHandler {
        final Map<Integer, byte[]> sessions = new HashMap<>(Map.of(1, new byte[16 << 20]));

        @Override
        public void handle(HttpExchange exchange) {}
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
        for (int i = 0; i < 100_000; i++) {
            TIMER.schedule(() -> {}, 1, TimeUnit.DAYS).cancel(false);
        }
        try (FileChannel nowhere = FileChannel.open(Path.of("/dev/null"), StandardOpenOption.WRITE)) {
            nowhere.write(ByteBuffer.allocate(16 << 20));
        }
        HttpServer server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        server.createContext("/", new Handler());
        server.start();
        System.out.println(Why.report().toJson());
        System.exit(0);
    }
}
