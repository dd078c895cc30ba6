import com.sun.management.HotSpotDiagnosticMXBean;
import java.lang.management.ManagementFactory;
import java.util.HashMap;
import java.util.Map;

/** Fills a map with some millions of objects, dumps its heap, and prints the seconds that the dump took. */
public class Writer {
    record Order(long id, String customer, int[] items) {}

    static final Map<Long, Order> orders = new HashMap<>();

    public static void main(String[] arguments) throws Exception {
        for (long id = 0; id < Long.parseLong(arguments[0]) / 6; id++) {
            orders.put(id * 7919, new Order(id, "customer " + id, new int[40]));
        }
        System.gc();
        long start = System.nanoTime();
        ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class).dumpHeap(arguments[1], false);
        System.out.println((System.nanoTime() - start) / 1e9);
    }
}
