package dev.tensorrepl.attach;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.memory.host.ResidentPages;
import java.io.IOException;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A JVM's resident bytes, by what its mappings show of them.
 *
 * @param repeated what RSS counts more than once, since ZGC may map its heap three times
 * @param files libraries, jars and other mapped files
 * @param code what the JIT has compiled
 */
record Mappings(long resident, long heap, long repeated, long files, long code) {
    private static final Pattern MAPPING = Pattern.compile(
            "(?m)^(\\p{XDigit}+)-(\\p{XDigit}+) (\\S+) \\S+ \\S+ (\\d+) *(.*)$(?s:.*?)^Rss: +(\\d+) kB\\nPss: +(\\d+) kB");

    static Mappings read(LinuxProcess process, HeapInfo info, ResidentPages pages) throws IOException {
        long resident = 0;
        long heap = 0;
        long repeated = 0;
        long files = 0;
        long code = 0;
        for (Matcher mapping = MAPPING.matcher(process.read("smaps")); mapping.find(); ) {
            long bytes = Long.parseLong(mapping.group(6)) * Bytes.KIB;
            long start = Math.max(Long.parseUnsignedLong(mapping.group(1), 16), info.start());
            long end = Math.min(Long.parseUnsignedLong(mapping.group(2), 16), info.end());
            resident += bytes;
            if (mapping.group(5).contains("java_heap")) {
                long once = Long.parseLong(mapping.group(7)) * Bytes.KIB;
                heap += once;
                repeated += bytes - once;
            } else if (start < end && bytes > 0) {
                // The kernel may have joined the heap with a neighbour.
                heap += Math.min(bytes, pages.bytesIn(start, end - start));
            } else if (!mapping.group(4).equals("0")) {
                files += bytes;
            } else if (mapping.group(3).startsWith("rwx")) {
                code += bytes;
            }
        }
        if (resident == 0) {
            throw new IOException("it has ended");
        }
        return new Mappings(resident, heap, repeated, files, code);
    }
}
