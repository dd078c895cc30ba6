package dev.tensorrepl.launcher;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.tensorrepl.display.TextRenderer;
import dev.tensorrepl.memory.policy.PyTorchPolicy;
import dev.tensorrepl.memory.policy.PyTorchSettings;
import dev.tensorrepl.report.explain.Explanation;
import dev.tensorrepl.report.snapshot.SnapshotFile;
import dev.tensorrepl.report.view.ExplanationView;
import dev.tensorrepl.session.source.CellFailure;
import dev.tensorrepl.session.source.UserFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The {@code explain} command. */
@Command(
        name = "explain",
        description =
                "Say which lines held the memory in a PyTorch snapshot, what grows, and whether a setting would help.",
        sortOptions = false,
        abbreviateSynopsis = true,
        usageHelpWidth = 100)
final class Explain {
    @Parameters(paramLabel = "FILE", description = "PyTorch's .pickle, or a .pickle or .json from %%mem_snapshot.")
    private String file = "";

    @Option(
            names = "--device",
            paramLabel = "N",
            description = "Otherwise the one that ran out of memory, or else the fullest.")
    private @Nullable String device;

    @Option(names = "--json", description = "Print one line of JSON.")
    private boolean json;

    @Option(names = "--html", paramLabel = "OUT", description = "Also write a page that needs no network.")
    private @Nullable String html;

    @Option(names = "--all", description = "List every line, call and failure.")
    private boolean all;

    @Option(
            names = "--replay",
            paramLabel = "SETTINGS",
            description = "Also try these, as in PYTORCH_CUDA_ALLOC_CONF. May be repeated.")
    private List<String> replay = new ArrayList<>();

    void run() {
        List<PyTorchPolicy> settings =
                replay.stream().map(PyTorchSettings::parse).toList();
        SnapshotFile snapshot;
        Path path;
        try {
            path = UserFiles.path(file);
            if (html != null && Files.exists(UserFiles.path(html)) && Files.isSameFile(path, UserFiles.path(html))) {
                throw new IllegalArgumentException("--html would replace the snapshot itself");
            }
            snapshot = SnapshotFile.read(path, device, () -> {});
        } catch (IOException e) {
            throw CellFailure.ofFile("read", file, e);
        }
        ExplanationView view =
                new ExplanationView(Explanation.of(snapshot.recording(), settings, () -> {}), snapshot.otherDevices());
        System.out.println(json ? view.json() : TextRenderer.text(view.display(all, !settings.isEmpty())));
        if (html != null) {
            UserFiles.write(
                    html,
                    out -> out.write(view.page(String.valueOf(path.getFileName()), Instant.now())
                            .getBytes(UTF_8)));
        }
    }
}
