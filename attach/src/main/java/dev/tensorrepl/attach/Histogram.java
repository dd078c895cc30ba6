package dev.tensorrepl.attach;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.common.Words;
import dev.tensorrepl.holders.heap.HeapClass;
import dev.tensorrepl.report.Finding;
import dev.tensorrepl.report.MemoryKind;
import java.util.List;
import java.util.regex.Pattern;

/** The answer of {@code GC.class_histogram}: the objects by class, the most bytes first. */
record Histogram(List<Row> rows) {
    private static final Pattern ROW = Pattern.compile("(?m)^ *\\d+: +(\\d+) +(\\d+) +(\\S+)");
    private static final int LISTED = 20;

    record Row(String type, long count, long bytes) {}

    /** Leaves out the fillers with which the JVM marks unused room, since they are no objects and seldom resident. */
    static Histogram parse(String text) {
        return new Histogram(ROW.matcher(text)
                .results()
                .filter(row -> !row.group(3).contains("jdk.internal.vm.Filler"))
                .map(row -> new Row(row.group(3), Long.parseLong(row.group(1)), Long.parseLong(row.group(2))))
                .toList());
    }

    long objects() {
        return rows.stream().mapToLong(Row::count).sum();
    }

    long bytes() {
        return rows.stream().mapToLong(Row::bytes).sum();
    }

    List<Finding> findings() {
        return rows.stream()
                .limit(LISTED)
                .filter(row -> row.bytes >= Bytes.MIB)
                .map(row -> Finding.unheld(
                        MemoryKind.JAVA_HEAP,
                        row.bytes,
                        HeapClass.typeName(row.type),
                        Words.count(row.count, "object") + ", live or dead"))
                .toList();
    }
}
