package dev.tensorrepl.memory.host;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.FileInputStream;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalLong;

/** What the machine and this process's cgroups have, as the kernel reports it. */
public final class SystemMemory {
    /** Cgroup v1 writes a number near the largest long where there is no limit. */
    private static final long NO_LIMIT = 1L << 60;

    private final Path root;
    private final List<Cgroup> cgroups;

    /** A cgroup that has a limit. Page cache that the kernel can drop does not count as used. */
    private record Cgroup(long limit, Path usage, Path stat, String cachePrefix) {
        long available() {
            long droppable = field(stat, cachePrefix + "inactive_file ").orElse(0)
                    + field(stat, cachePrefix + "active_file ").orElse(0);
            return limit - field(usage, "").orElse(0) + droppable;
        }
    }

    /** Reads the figures of the running system. */
    public SystemMemory() {
        this(Path.of("/"));
    }

    SystemMemory(Path root) {
        this(root, "self");
    }

    private SystemMemory(Path root, String process) {
        this.root = root;
        this.cgroups = limitedCgroups(root, process);
    }

    /** Returns what another process can still have without swapping or being killed. */
    public static long availableTo(long pid) {
        return new SystemMemory(Path.of("/"), Long.toString(pid)).available();
    }

    /** The machine's memory, or the tightest cgroup limit. */
    public long total() {
        long total = kibibytes("proc/meminfo", "MemTotal:").orElseGet(() -> bean().getTotalMemorySize());
        for (Cgroup cgroup : cgroups) {
            total = Math.min(total, cgroup.limit());
        }
        return total;
    }

    /** What can still be had without swapping or being killed. */
    public long available() {
        long available = kibibytes("proc/meminfo", "MemAvailable:").orElseGet(this::total);
        for (Cgroup cgroup : cgroups) {
            available = Math.min(available, cgroup.available());
        }
        return Math.max(0, available);
    }

    /** This process's resident set size, where the system tells. */
    public OptionalLong resident() {
        return kibibytes("proc/self/status", "VmRSS:");
    }

    /** The part of {@link #resident} that is mapped from files. */
    public OptionalLong residentFromFiles() {
        return kibibytes("proc/self/status", "RssFile:");
    }

    /** The part that is shared memory, such as files in {@code /dev/shm}, or ZGC's heap. */
    public OptionalLong residentShared() {
        return kibibytes("proc/self/status", "RssShmem:");
    }

    private OptionalLong kibibytes(String file, String key) {
        OptionalLong value = field(root.resolve(file), key);
        return value.isPresent() ? OptionalLong.of(value.getAsLong() << 10) : value;
    }

    private static com.sun.management.OperatingSystemMXBean bean() {
        return ManagementFactory.getPlatformMXBean(com.sun.management.OperatingSystemMXBean.class);
    }

    private static List<Cgroup> limitedCgroups(Path root, String process) {
        List<Cgroup> found = new ArrayList<>();
        for (String line : lines(root.resolve("proc/" + process + "/cgroup"))) {
            String[] parts = line.split(":", 3);
            boolean unified = parts.length == 3 && parts[1].isEmpty();
            if (!unified && !(parts.length == 3 && parts[1].contains("memory"))) {
                continue;
            }
            Path mount = root.resolve(unified ? "sys/fs/cgroup" : "sys/fs/cgroup/memory");
            // A limit may sit on any ancestor, and a container sees its own cgroup at the mount point.
            for (Path group = Path.of(mount + parts[2]);
                    group != null && group.startsWith(mount);
                    group = group.getParent()) {
                long limit = limitOf(group, unified);
                if (limit < NO_LIMIT) {
                    found.add(new Cgroup(
                            limit,
                            group.resolve(unified ? "memory.current" : "memory.usage_in_bytes"),
                            group.resolve("memory.stat"),
                            unified ? "" : "total_"));
                }
            }
        }
        return found;
    }

    /**
     * Past v2's {@code memory.high} the kernel swaps, or slows the process to a crawl. The soft limit of v1 holds only
     * while the whole machine is short, so it does not count; its hierarchical one covers parents that a container hides.
     */
    private static long limitOf(Path group, boolean unified) {
        OptionalLong hard = field(group.resolve(unified ? "memory.max" : "memory.limit_in_bytes"), "");
        OptionalLong other = unified
                ? field(group.resolve("memory.high"), "")
                : field(group.resolve("memory.stat"), "hierarchical_memory_limit ");
        return Math.min(hard.orElse(NO_LIMIT), other.orElse(NO_LIMIT));
    }

    /** The number that follows {@code key} at the start of a line. */
    private static OptionalLong field(Path file, String key) {
        for (String line : lines(file)) {
            if (line.startsWith(key)) {
                try {
                    return OptionalLong.of(
                            Long.parseLong(line.substring(key.length()).strip().split(" ")[0]));
                } catch (NumberFormatException noLimit) {
                    break;
                }
            }
        }
        return OptionalLong.empty();
    }

    private static List<String> lines(Path file) {
        // Not a channel, which would fail on a thread that has been interrupted.
        try (var in = new FileInputStream(file.toFile())) {
            return new String(in.readAllBytes(), UTF_8).lines().toList();
        } catch (IOException absent) {
            return List.of();
        }
    }
}
