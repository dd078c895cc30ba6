import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.catalina.Context;
import org.apache.catalina.startup.Tomcat;

/** Tomcat on loopback, with a servlet that has a large and level field and a leaking one. It prints its port. */
public class Site {
    static final class Visits extends HttpServlet {
        private final List<byte[]> pages = new ArrayList<>();
        private final Map<String, byte[]> sessions = new ConcurrentHashMap<>();
        private final AtomicLong count = new AtomicLong();

        Visits() {
            for (int i = 0; i < 2000; i++) {
                pages.add(new byte[50_000]);
            }
        }

        @Override
        protected void doGet(HttpServletRequest request, HttpServletResponse response) throws IOException {
            sessions.put("secret-" + count.incrementAndGet(), new byte[10_000]);
            response.getWriter().print("ok");
        }
    }

    public static void main(String[] arguments) throws Exception {
        System.out.println(start(arguments[0]));
        System.in.read();
        System.exit(0);
    }

    private static int start(String folder) throws Exception {
        Tomcat tomcat = new Tomcat();
        tomcat.setSilent(true);
        tomcat.setBaseDir(folder);
        tomcat.setPort(0);
        tomcat.getConnector().setProperty("address", "127.0.0.1");
        Context context = tomcat.addContext("", folder);
        Tomcat.addServlet(context, "visits", new Visits());
        context.addServletMapping("/*", "visits");
        tomcat.start();
        return tomcat.getConnector().getLocalPort();
    }
}
