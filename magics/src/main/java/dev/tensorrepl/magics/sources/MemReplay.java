package dev.tensorrepl.magics.sources;

import dev.tensorrepl.display.Display;
import dev.tensorrepl.magics.cells.Options;
import dev.tensorrepl.magics.inspection.Inspection;
import dev.tensorrepl.memory.Allocator;
import dev.tensorrepl.memory.policy.PyTorchPolicy;
import dev.tensorrepl.memory.policy.PyTorchSettings;
import dev.tensorrepl.report.explain.Replay;
import dev.tensorrepl.report.trace.PeaksAndFailures;
import dev.tensorrepl.report.trace.Recording;
import dev.tensorrepl.report.view.Json;
import dev.tensorrepl.report.view.ReplayView;
import dev.tensorrepl.session.Magic;
import dev.tensorrepl.session.MagicCall;
import dev.tensorrepl.session.Session;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Map;

/** Runs a trace through PyTorch's allocator under other settings. */
public final class MemReplay implements Magic {
    @Override
    public Usage usage() {
        return new Usage(
                "%mem_replay",
                "[--from FILE] [SETTINGS...] " + Options.USUAL,
                "Estimates what PyTorch's allocator would reserve, under several settings",
                """
    It replays a snapshot, or the last 65,536 events of this session. The usual settings are always tried, after
    yours, which are written as in PYTORCH_CUDA_ALLOC_CONF: max_split_size_mb:256,roundup_power2_divisions:8""");
    }

    @Override
    public Display run(MagicCall magic, Session session) {
        SourceCall call = SourceCall.of(magic, session);
        List<PyTorchPolicy> settings = call.words().stream()
                .skip(call.fromFile() ? 1 : 0)
                .map(PyTorchSettings::parse)
                .toList();
        Recording recording = call.fromFile()
                ? call.read(call.words().getFirst(), call.device())
                : history(Options.of(magic).allocator());
        PeaksAndFailures peaks = PeaksAndFailures.of(recording);
        Replay replay = Replay.of(recording, peaks, settings, session::checkInterrupt);
        return call.json()
                ? Json.about(recording.device())
                        .with("peak_reserved", peaks.peakReserved())
                        .withAll(ReplayView.json(peaks, replay))
                        .display()
                : ReplayView.display(recording, peaks, replay);
    }

    private static Recording history(Allocator allocator) {
        Inspection.collect(allocator);
        try {
            return Recording.of(allocator.captureWithEvents(), Map.of());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
