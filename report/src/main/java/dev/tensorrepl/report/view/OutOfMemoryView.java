package dev.tensorrepl.report.view;

import static java.util.stream.Collectors.joining;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.common.PlainText;
import dev.tensorrepl.common.Words;
import dev.tensorrepl.display.Display;
import dev.tensorrepl.display.TextRenderer;
import dev.tensorrepl.memory.Capture.BlockInfo;
import dev.tensorrepl.memory.Shortage;
import dev.tensorrepl.report.Report;
import java.util.List;

/** The message of an out-of-memory error: who holds the memory, the one cause, and only the advice that applies. */
public final class OutOfMemoryView {
    private static final int MAX_PLACES = 5;

    private OutOfMemoryView() {}

    /** Whether freeing memory cannot help, so that fixes are not worth showing. */
    public static boolean isHopeless(Shortage shortage) {
        return shortage.needed() > Math.min(shortage.limit(), shortage.reserved() + shortage.available());
    }

    /** The advice names the device in its commands, unless that is the default. */
    public static String message(Shortage shortage, Report report, RolesView roles, boolean isDefault) {
        String flag = isDefault ? "" : " --device " + shortage.device();
        return shortage.describe()
                + holders(WhyView.largest(report))
                + places(report)
                + roles.inShort()
                + fragmentation(shortage, report, flag)
                + cause(shortage, flag);
    }

    /** Lines to append to a message; empty if there are no findings. */
    public static String holders(List<Display.Finding> findings) {
        int width = findings.stream()
                .mapToInt(finding -> finding.subject().length())
                .max()
                .orElse(0);
        return findings.stream()
                .map(finding -> "\n" + TextRenderer.pad(finding.amount(), 11, true) + "  "
                        + TextRenderer.pad(finding.subject(), width + 2, false) + finding.remark())
                .collect(joining("", findings.isEmpty() ? "" : "\nThe largest holders:", ""));
    }

    /** Temporaries are gone by the time that the user can ask, so where they are among the holders, their lines are told now. */
    private static String places(Report report) {
        if (report.entries().stream().allMatch(Report.Entry::explained)) {
            return "";
        }
        List<Places.Share<BlockInfo>> shares =
                Places.of(report.capture().allocatedBlocks().toList(), BlockInfo::madeAt);
        String lines = shares.stream()
                .limit(MAX_PLACES)
                .map(share -> "\n" + TextRenderer.pad(Bytes.format(share.bytes()), 11, true) + "  "
                        + Words.count(share.buffers(), "buffer") + " made in " + share.label()
                        + (share.place() == null
                                ? ""
                                : "  " + PlainText.cut(share.place().code(), 50)))
                .collect(joining());
        return "\nAlive at that moment, by line" + (shares.size() > MAX_PLACES ? ", the largest first:" : ":") + lines;
    }

    private static String fragmentation(Shortage shortage, Report report, String flag) {
        if (isHopeless(shortage) || !shortage.isFragmentation()) {
            return "";
        }
        return "\nEnough is free, but in pieces between live tensors; %mem_map" + flag + " shows them."
                + (report.capture().policy().name().equals("default")
                        ? ""
                        : " The default allocator keeps small and large tensors apart.");
    }

    private static String cause(Shortage shortage, String flag) {
        if (shortage.hitLimit()) {
            long mebibytes = Math.ceilDiv(shortage.reserved() + shortage.needed(), Bytes.MIB);
            return "\nThe limit refused this, not the device. %config" + flag + " limit=" + mebibytes
                    + "MiB fits this one request; the work after it may need more.";
        }
        return shortage.needed() > shortage.reserved() + shortage.available()
                ? "\nThis would not fit even with nothing else allocated."
                : "";
    }
}
