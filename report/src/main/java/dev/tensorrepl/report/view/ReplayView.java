package dev.tensorrepl.report.view;

import static dev.tensorrepl.common.Bytes.format;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.common.Words;
import dev.tensorrepl.display.Display;
import dev.tensorrepl.memory.policy.PyTorchSettings;
import dev.tensorrepl.report.explain.Estimate;
import dev.tensorrepl.report.explain.Replay;
import dev.tensorrepl.report.explain.ReplayAccuracy;
import dev.tensorrepl.report.trace.PeaksAndFailures;
import dev.tensorrepl.report.trace.Recording;
import java.util.ArrayList;
import java.util.List;

/** What other allocator settings would have done, and how far to believe it. */
public final class ReplayView {
    private ReplayView() {}

    public static Display display(Recording recording, PeaksAndFailures peaks, Replay replay) {
        if (replay.refusal().isPresent()) {
            return inShort(peaks, replay);
        }
        int failures = peaks.failures().size();
        List<List<String>> rows = new ArrayList<>();
        rows.add(List.of(
                recording
                                .setup()
                                .settings()
                                .map(settings -> PyTorchSettings.format(settings) + ", ")
                                .orElse("") + "as recorded",
                format(peaks.peakReserved()),
                failures == 0 ? "" : "failed"));
        for (Estimate estimate : replay.estimates()) {
            String outcome = failures == 0
                    ? Bytes.formatChange(estimate.peakReserved() - peaks.peakReserved())
                    : estimate.failsEarlier()
                            ? "fails earlier"
                            : estimate.fitted() == failures
                                    ? "fits"
                                    : estimate.fitted() == 0
                                            ? "still fails"
                                            : estimate.fitted() + " of " + failures + " fit";
            rows.add(List.of(estimate.settings(), "about " + format(estimate.peakReserved()), outcome));
        }
        return Display.group(
                Display.paragraph(accuracy(replay) + " These are estimates:"),
                new Display.Table(
                        List.of(
                                Display.Column.left("PYTORCH_CUDA_ALLOC_CONF"),
                                Display.Column.right("PEAK RESERVED"),
                                failures == 0 ? Display.Column.right("CHANGE") : Display.Column.left("THE REQUEST")),
                        rows,
                        false),
                Display.text(advice(peaks, replay)));
    }

    /** The accuracy and the advice, without the table of settings. */
    static Display inShort(PeaksAndFailures peaks, Replay replay) {
        return Display.paragraph(replay.refusal()
                .map(refusal -> "No replay: " + refusal + ".")
                .orElseGet(() -> accuracy(replay) + " --all has its estimates for "
                        + Words.count(replay.estimates().size(), "other setting") + ".\n" + advice(peaks, replay)));
    }

    public static Json json(PeaksAndFailures peaks, Replay replay) {
        return new Json()
                .with(
                        "replay",
                        replay.accuracy()
                                .map(accuracy -> new Json()
                                        .with("settings", PyTorchSettings.format(accuracy.policy()))
                                        .with("allocations", accuracy.allocations())
                                        .with("matched", accuracy.matched()))
                                .orElse(null))
                .with("no_replay", replay.refusal().orElse(null))
                .with(
                        "what_if",
                        replay.estimates().stream()
                                .map(estimate -> new Json()
                                        .with("settings", estimate.settings())
                                        .with("peak_reserved", estimate.peakReserved())
                                        .with(
                                                "fits",
                                                peaks.failures().isEmpty()
                                                        ? null
                                                        : estimate.fitted()
                                                                        == peaks.failures()
                                                                                .size()
                                                                && !estimate.failsEarlier())
                                        .with("estimate", true))
                                .toList())
                .with("best_setting", replay.best().map(Estimate::settings).orElse(null));
    }

    private static String advice(PeaksAndFailures peaks, Replay replay) {
        // PyTorch would refuse our word for no settings.
        return replay.best()
                .map(best -> best.settings().equals(PyTorchSettings.NONE)
                        ? "Try PyTorch's default settings."
                        : "Try PYTORCH_CUDA_ALLOC_CONF=" + best.settings())
                .orElse(
                        peaks.failures().isEmpty()
                                ? "None of these settings saves a twentieth of it."
                                : "None of these settings helps.");
    }

    private static String accuracy(Replay replay) {
        return replay.accuracy()
                .map(ReplayView::accuracy)
                .orElse("This trace is not from PyTorch's rules, so it has no addresses to reproduce.");
    }

    private static String accuracy(ReplayAccuracy accuracy) {
        String total = Words.number(accuracy.allocations());
        return accuracy.isPerfect()
                ? accuracy.allocations() == 1
                        ? "Replay reproduced the one recorded address."
                        : "Replay reproduced all " + total + " recorded addresses."
                : "Replay reproduced only " + Words.number(accuracy.matched()) + " of " + total
                        + " recorded addresses, so its rules are not quite this allocator's.";
    }
}
