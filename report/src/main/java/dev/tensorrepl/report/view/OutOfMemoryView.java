package dev.tensorrepl.report.view;

import static java.util.stream.Collectors.partitioningBy;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.common.Words;
import dev.tensorrepl.display.Display;
import dev.tensorrepl.display.TextRenderer;
import dev.tensorrepl.memory.Capture;
import dev.tensorrepl.memory.Capture.BlockInfo;
import dev.tensorrepl.memory.Shortage;
import dev.tensorrepl.report.Finding;
import dev.tensorrepl.report.MemoryKind;
import dev.tensorrepl.report.Report;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** The message of an out-of-memory error: the one cause, who holds the memory, and only the advice that applies. */
public final class OutOfMemoryView {

    /** The rest of the screen is for the error's first line and its stack. */
    private static final int MAX_LINES = 15;

    private OutOfMemoryView() {}

    /** Whether freeing memory cannot help, so that fixes are not worth showing. */
    public static boolean isHopeless(Shortage shortage) {
        return shortage.needed() > Math.min(shortage.limit(), shortage.reserved() + shortage.available());
    }

    /** The advice names the device in its commands, unless that is the default. */
    public static String message(Shortage shortage, Report report, Audience audience, boolean isDefault) {
        String flag = isDefault ? "" : " --device " + shortage.device();
        // Temporaries are gone by the time that the user can ask, so their lines are told now.
        Map<Boolean, List<Finding>> byHolder = report.findings().stream()
                .collect(partitioningBy(finding -> finding.roots().isEmpty() && finding.kind() == MemoryKind.HELD));
        List<BlockInfo> running = byHolder.getOrDefault(true, List.of()).stream()
                .flatMap(finding -> finding.blocks().stream())
                .toList();
        List<Finding> findings = new ArrayList<>();
        byHolder.getOrDefault(false, List.of()).forEach(finding -> findings.add(finding.withRounding()));
        RolesView roles = new RolesView(report.capture().allocatedBlocks().toList(), audience);
        String activations = new RolesView(running, audience).describeActivations();
        if (!running.isEmpty()) {
            findings.add(Finding.unheld(
                    MemoryKind.HELD,
                    Capture.size(running),
                    List.of("running code"),
                    activations.isEmpty() ? Words.count(running.size(), "buffer") : activations,
                    running));
        }
        return shortage.request() + "\n"
                + TextRenderer.text(Verbosity.fit(
                        MAX_LINES,
                        verbosity -> Display.group(
                                Display.paragraph(shortage.state() + "." + cause(shortage, report, flag)),
                                holders(findings, audience, verbosity),
                                roles.remedies(verbosity))));
    }

    /** The holders to add to the JVM's own {@code OutOfMemoryError}. */
    public static String holders(List<Finding> findings) {
        return TextRenderer.text(Verbosity.fit(
                MAX_LINES, verbosity -> holders(findings, Audience.repl("%why", model -> model.step), verbosity)));
    }

    private static Display holders(List<Finding> findings, Audience audience, Verbosity verbosity) {
        return findings.isEmpty()
                ? Display.group()
                : Display.group(
                        Display.text("The largest holders:"),
                        new FindingsView(audience, verbosity.atMost(WhyView.MAX_IN_SHORT)).display(findings));
    }

    private static String cause(Shortage shortage, Report report, String flag) {
        String pieces = isHopeless(shortage) || !shortage.isFragmentation()
                ? ""
                : " Enough is free, but in pieces between live tensors; %mem_map" + flag + " shows them."
                        + (report.capture().policy().name().equals("default")
                                ? ""
                                : " The default allocator keeps small and large tensors apart.");
        if (shortage.hitLimit()) {
            long mebibytes = Math.ceilDiv(shortage.reserved() + shortage.needed(), Bytes.MIB);
            return pieces + " The limit refused this, not the device.\n%config" + flag + " limit=" + mebibytes
                    + "MiB  // fits this one request; the work after it may need more";
        }
        return pieces
                + (shortage.needed() > shortage.reserved() + shortage.available()
                        ? " This would not fit even with nothing else allocated."
                        : "");
    }
}
