package dev.tensorrepl.common;

import com.sun.management.HotSpotDiagnosticMXBean;
import java.lang.management.ManagementFactory;
import java.util.Optional;
import java.util.stream.Stream;
import javax.management.JMException;
import javax.management.MBeanServer;
import javax.management.ObjectName;

/** The {@code -XX} flags and diagnostic commands of the running JVM. */
public final class Jvm {
    private static final HotSpotDiagnosticMXBean JVM =
            ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class);

    private Jvm() {}

    public static boolean isOn(String flag) {
        return Boolean.parseBoolean(JVM.getVMOption(flag).getValue());
    }

    public static long number(String flag) {
        return Long.parseLong(JVM.getVMOption(flag).getValue());
    }

    /** Sets a flag, which must be one that the JVM calls manageable. */
    public static void set(String flag, long value) {
        JVM.setVMOption(flag, Long.toString(value));
    }

    /** Runs a command as {@code jcmd} would, by its name in JMX, such as {@code gcRun}. Empty if it fails.
     *
     * @param options one array, if the command has any options
     */
    public static Optional<String> command(String name, String[]... options) {
        try {
            MBeanServer server = ManagementFactory.getPlatformMBeanServer();
            ObjectName commands = new ObjectName("com.sun.management:type=DiagnosticCommand");
            Object[] values = Stream.of(options).toArray();
            String[] types =
                    Stream.of(options).map(_ -> String[].class.getName()).toArray(String[]::new);
            return Optional.of(String.valueOf(server.invoke(commands, name, values, types)));
        } catch (JMException e) {
            return Optional.empty();
        }
    }
}
