package dev.tensorrepl.launcher;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.tensorrepl.attach.DumpFile;
import dev.tensorrepl.attach.Question;
import dev.tensorrepl.attach.Rises;
import dev.tensorrepl.attach.RunningJvm;
import dev.tensorrepl.display.TextRenderer;
import dev.tensorrepl.holders.dump.Progress;
import dev.tensorrepl.memory.policy.PyTorchPolicy;
import dev.tensorrepl.memory.policy.PyTorchSettings;
import dev.tensorrepl.report.JvmReport;
import dev.tensorrepl.report.explain.Explanation;
import dev.tensorrepl.report.snapshot.SnapshotFile;
import dev.tensorrepl.report.view.ExplanationView;
import dev.tensorrepl.report.view.JvmView;
import dev.tensorrepl.report.view.WhyView;
import dev.tensorrepl.session.source.CellFailure;
import dev.tensorrepl.session.source.UserFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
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
        description = {
            "Say who holds the memory of a running JVM or of a heap dump, and what grows.",
            "For a PyTorch snapshot, also say whether a setting would help."
        },
        sortOptions = false,
        abbreviateSynopsis = true,
        usageHelpWidth = 100)
final class Explain {
    @Parameters(
            arity = "0..2",
            paramLabel = "FILE",
            description =
                    "A heap dump, or two with the earlier first; PyTorch's .pickle; or a .pickle or .json from %%mem_snapshot.")
    private List<String> files = new ArrayList<>();

    @Option(
            names = "--pid",
            arity = "0..1",
            paramLabel = "N",
            description = "Look at this running JVM. With no number, list them.")
    private @Nullable String pid;

    @Option(names = "--watch", paramLabel = "TIME", description = "Say what grows in it in that time, such as 60s.")
    private @Nullable String watch;

    @Option(
            names = "--max-pause",
            paramLabel = "TIME",
            description = "Let a heap dump stop it for so long, rather than 5s.")
    private @Nullable String maxPause;

    @Option(
            names = "--device",
            paramLabel = "N",
            description = "Of a snapshot; otherwise the one that ran out of memory, or else the fullest.")
    private @Nullable String device;

    @Option(names = "--json", description = "Print one line of JSON.")
    private boolean json;

    @Option(names = "--html", paramLabel = "OUT", description = "Also write a page that needs no network.")
    private @Nullable String html;

    @Option(names = "--all", description = "List every holder, line, call and failure.")
    private boolean all;

    @Option(
            names = "--replay",
            paramLabel = "SETTINGS",
            description = "Also try these, as in PYTORCH_CUDA_ALLOC_CONF. May be repeated.")
    private List<String> replay = new ArrayList<>();

    void run() {
        if ((pid == null) == files.isEmpty()) {
            throw new IllegalArgumentException(
                    pid == null ? "explain needs a file, or --pid" : "give either a file or --pid, not both");
        } else if (pid == null && (watch != null || maxPause != null)) {
            throw new IllegalArgumentException("--watch and --max-pause are for a running JVM, so they need --pid");
        }
        List<Path> paths = files.stream().map(this::pathOf).toList();
        if (paths.size() == 1 && !DumpFile.isOne(paths.getFirst())) {
            explainSnapshot(files.getFirst(), paths.getFirst());
            return;
        } else if (device != null || !replay.isEmpty()) {
            throw new IllegalArgumentException("--device and --replay are for a snapshot");
        }
        JvmView view;
        try (StepProgress progress = new StepProgress()) {
            view = new JvmView(
                    pid != null ? ofProcess(RunningJvm.parsePid(pid), progress) : ofDumps(paths, progress), all);
        }
        System.out.println(json ? view.json() : TextRenderer.text(view.display()));
        if (html != null) {
            UserFiles.write(html, out -> out.write(view.page().getBytes(UTF_8)));
        }
    }

    private Path pathOf(String file) {
        try {
            Path path = UserFiles.path(file);
            if (html != null && Files.exists(UserFiles.path(html)) && Files.isSameFile(path, UserFiles.path(html))) {
                throw new IllegalArgumentException(
                        "--html would replace the " + (DumpFile.isOne(path) ? "dump" : "snapshot") + " itself");
            }
            return path;
        } catch (IOException e) {
            throw CellFailure.ofFile("read", file, e);
        }
    }

    private Question question() {
        return json || all || html != null ? Question.EVERYTHING : new Question("", WhyView.MAX_FINDINGS);
    }

    private JvmReport ofProcess(long id, Progress progress) {
        Duration pause = maxPause == null ? RunningJvm.USUAL_PAUSE : RunningJvm.parseTime("--max-pause", maxPause);
        Duration time = watch == null ? null : RunningJvm.parseTime("--watch", watch);
        try (RunningJvm jvm = new RunningJvm(id, pause, progress)) {
            return time == null ? jvm.look(question()) : jvm.watch(time);
        } catch (IOException e) {
            throw CellFailure.ofFile("look at", "process " + id, e);
        }
    }

    private JvmReport ofDumps(List<Path> paths, Progress progress) {
        if (paths.size() == 1) {
            return read(0, paths, question(), progress);
        }
        Rises rises = new Rises(read(0, paths, Question.SIZES, progress));
        return rises.addTo(
                read(1, paths, Question.EVERYTHING, progress),
                "since " + paths.getFirst().getFileName(),
                List.of());
    }

    private JvmReport read(int index, List<Path> paths, Question question, Progress progress) {
        try {
            return DumpFile.read(paths.get(index), question, progress);
        } catch (IOException e) {
            throw CellFailure.ofFile("read", files.get(index), e);
        }
    }

    private void explainSnapshot(String file, Path path) {
        List<PyTorchPolicy> settings =
                replay.stream().map(PyTorchSettings::parse).toList();
        SnapshotFile snapshot;
        try {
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
