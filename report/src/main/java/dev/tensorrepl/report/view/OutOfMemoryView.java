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
import dev.tensorrepl.report.fit.PeakRemedy;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** The message of an out-of-memory error: the one cause, who holds the memory, and only the advice that applies. */
public final class OutOfMemoryView {

    /** The rest of the screen is for the error's first line and its stack. */
    private static final int MAX_LINES = 17;

    private OutOfMemoryView() {}

    /** Whether freeing memory cannot help, so that fixes are not worth showing. */
    public static boolean isHopeless(Shortage shortage) {
        return shortage.needed() > Math.min(shortage.limit(), shortage.reserved() + shortage.available());
    }

    /**
     * The advice names the device in its commands, unless that is the default.
     *
     * @param verdict what to say before all else, if anything
     */
    public static String message(
            Shortage shortage,
            Report report,
            String verdict,
            List<PeakRemedy> remedies,
            Audience audience,
            boolean isDefault) {
        String flag = isDefault ? "" : " --device " + shortage.device();
        // Temporaries are gone by the time that the user can ask, so their lines are told now.
        Map<Boolean, List<Finding>> byHolder = report.findings().stream()
                .collect(partitioningBy(finding -> finding.roots().isEmpty() && finding.kind() == MemoryKind.HELD));
        List<BlockInfo> running = byHolder.getOrDefault(true, List.of()).stream()
                .flatMap(finding -> finding.blocks().stream())
                .toList();
        List<Finding> findings = new ArrayList<>();
        byHolder.getOrDefault(false, List.of()).forEach(finding -> findings.add(finding.withRounding()));

        String activations = new RolesView(running, audience).describeActivations();
        if (!running.isEmpty()) {
            findings.add(Finding.unheld(
                    MemoryKind.HELD,
                    Capture.size(running),
                    List.of("running code"),
                    activations.isEmpty() ? Words.count(running.size(), "buffer") : activations,
                    running));
        }
        // Where variables hold the most, letting go of them comes before changing the step.
        boolean isOfStep = !verdict.isEmpty() || 2 * Capture.size(ofStep(report, running)) >= shortage.allocated();
        return shortage.request() + "\n"
                + TextRenderer.text(Verbosity.fit(
                        MAX_LINES,
                        verbosity -> Display.group(
                                Display.paragraph((verdict + " " + shortage.state()).strip() + "."
                                        + cause(shortage, report, flag)),
                                RolesView.remedies(isOfStep ? remedies : List.of(), verbosity),
                                higherLimit(shortage, flag),
                                holders(findings, audience, verbosity),
                                RolesView.remedies(isOfStep ? List.of() : remedies, verbosity))));
    }

    private static List<BlockInfo> ofStep(Report report, List<BlockInfo> running) {
        return Stream.concat(
                        running.stream(),
                        report.capture()
                                .allocatedBlocks()
                                .filter(block -> block.role().kind().isModelState()))
                .distinct()
                .toList();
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

    private static Display higherLimit(Shortage shortage, String flag) {
        return shortage.hitLimit()
                ? Display.text(
                        "%config" + flag + " limit=" + Math.ceilDiv(shortage.reserved() + shortage.needed(), Bytes.MIB)
                                + "MiB  // fits this one request; the work after it may need more")
                : Display.group();
    }

    private static String cause(Shortage shortage, Report report, String flag) {
        String pieces = isHopeless(shortage) || !shortage.isFragmentation()
                ? ""
                : " Enough is free, but in pieces between live tensors; %mem_map" + flag + " shows them."
                        + (report.capture().policy().name().equals("default")
                                ? ""
                                : " The default allocator keeps small and large tensors apart.");
        if (shortage.hitLimit()) {
            return pieces + " The limit refused this, not the device.";
        }
        return pieces
                + (shortage.needed() > shortage.reserved() + shortage.available()
                        ? " This would not fit even with nothing else allocated."
                        : "");
    }
}
