package example;

import dev.tensorrepl.why.Why;
import dev.tensorrepl.why.WhyReport;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** A program outside our packages, which reports pass over. */
public final class LeakyProgram {
    static final Map<Integer, byte[]> CACHE = new HashMap<>();

    static final class Server {
        final List<ByteBuffer> buffers = new ArrayList<>();
        final List<long[]> log = new ArrayList<>();
    }

    private LeakyProgram() {}

    public static void main(String[] args) {
        Server server = new Server();
        for (int i = 0; i < 4096; i++) {
            CACHE.put(i, new byte[8192]);
        }
        server.buffers.add(ByteBuffer.allocateDirect(64 << 20));
        WhyReport report = Why.report(Map.of("server", server));
        System.out.println(report.toJson());
        System.out.println(report);
        System.out.println("unnamed: " + Why.report());
        Why.assertNoGrowth(() -> server.log.add(new long[new long[1 << 20].length >> 20]));
        try {
            Why.assertNoGrowth(() -> server.log.add(new long[1 << 20]));
        } catch (AssertionError e) {
            System.out.println(e.getMessage());
        }
    }
}
