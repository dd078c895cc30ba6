package dev.tensorrepl.report.view;

import static java.util.Comparator.comparingLong;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.display.Display;
import java.util.List;
import java.util.stream.Stream;

/** A finding with its bytes, so that those of several reports can be put in one order. */
record Sized(long bytes, Display.Finding finding) {
    Sized(long bytes, String subject, String remark) {
        this(bytes, new Display.Finding(Bytes.format(bytes), subject, remark));
    }

    static List<Display.Finding> largestFirst(Stream<Sized> findings) {
        return findings.sorted(comparingLong(each -> -each.bytes))
                .map(Sized::finding)
                .toList();
    }
}
