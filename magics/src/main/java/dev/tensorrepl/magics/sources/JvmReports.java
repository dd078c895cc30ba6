package dev.tensorrepl.magics.sources;

import static java.util.stream.Collectors.joining;

import dev.tensorrepl.attach.DumpFile;
import dev.tensorrepl.attach.Question;
import dev.tensorrepl.attach.Rises;
import dev.tensorrepl.attach.RunningJvm;
import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.display.Display;
import dev.tensorrepl.magics.progress.StepBars;
import dev.tensorrepl.report.JvmReport;
import dev.tensorrepl.report.view.Json;
import dev.tensorrepl.report.view.JvmView;
import dev.tensorrepl.report.view.WhyView;
import dev.tensorrepl.session.source.CellFailure;
import dev.tensorrepl.session.source.UserFiles;
import java.io.IOException;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The memory reports on another JVM or a heap dump. Each looks anew, and only a mark keeps anything. */
final class JvmReports {
    private static final String OF_A_DUMP = "dump";

    private interface Work<T> {
        T on(RunningJvm jvm) throws IOException;
    }

    /** The marks by the identity of their processes. All dumps share one. */
    private final Map<String, Rises> marks = new HashMap<>();

    static boolean isDump(String file) {
        try {
            return DumpFile.isOne(UserFiles.path(file));
        } catch (IOException e) {
            throw CellFailure.ofFile("read", file, e);
        }
    }

    @Nullable
    Function<SourceCall, Display> reportFor(String magic) {
        Function<SourceCall, Display> report = switch (magic) {
            case "%why" -> JvmReports::why;
            case "%whos" -> call -> show(call, only(call), JvmView::rootsJson, JvmView::roots);
            case "%mem_summary" -> call -> show(call, only(call), JvmView::summaryJson, JvmView::summary);
            case "%mem_mark" -> this::mark;
            case "%mem_diff" -> this::difference;
            case "%gc" -> JvmReports::collect;
            default -> null;
        };
        return report == null
                ? null
                : call -> {
                    call.refuse("another JVM", "--device", "--peak");
                    if (call.fromFile()) {
                        call.refuse("a heap dump", "--pid", "--max-pause", "--watch");
                    } else if (!magic.equals("%why")) {
                        call.refuse("anything but %why", "--watch");
                    }
                    return report.apply(call);
                };
    }

    private static Display why(SourceCall call) {
        String path = call.rest();
        String watch = call.values().get("--watch");
        if (watch != null) {
            requireNoMore(call, 0);
            Duration time = RunningJvm.parseTime("--watch", watch);
            return show(call, attached(call, jvm -> jvm.watch(time)), JvmView::json, JvmView::display);
        }
        JvmReport report =
                look(call, new Question(path, call.json() || call.all() ? Integer.MAX_VALUE : WhyView.MAX_FINDINGS));
        return show(call, report, JvmView::json, view -> path.isEmpty() ? view.display() : view.part(path));
    }

    private Display mark(SourceCall call) {
        JvmReport report = only(call);
        marks.put(identity(call), new Rises(report));
        return show(call, report, JvmView::summaryJson, JvmView::marked);
    }

    private Display difference(SourceCall call) {
        JvmReport grown;
        if (call.fromFile() && call.words().size() == 2) {
            Rises rises = new Rises(read(call, 0, Question.SIZES));
            grown = rises.addTo(
                    read(call, 1, Question.EVERYTHING), "since " + call.words().getFirst(), List.of());
        } else {
            requireNoMore(call, call.fromFile() ? 1 : 0);
            Rises mark = marks.get(identity(call));
            if (mark == null) {
                throw new IllegalArgumentException(
                        call.fromFile()
                                ? "--from takes two files, the earlier one first, or one after %mem_mark --from"
                                : "there is no mark for that process; run %mem_mark --pid " + pid(call) + " first");
            }
            grown = mark.addTo(look(call, Question.EVERYTHING), "since the mark", List.of());
        }
        return show(call, grown, JvmView::json, JvmView::display);
    }

    private static Display collect(SourceCall call) {
        call.refuse("a collection", "--from", "--max-pause");
        requireNoMore(call, 0);
        RunningJvm.Collected done = attached(call, RunningJvm::collect);
        long returned = Math.max(0, done.before() - done.after());
        return call.json()
                ? new Json()
                        .with("format", Json.FORMAT)
                        .with("pid", pid(call))
                        .with(
                                "process",
                                new Json()
                                        .with("rss", done.after())
                                        .with("returned", returned)
                                        .with("notes", done.remarks()))
                        .display()
                : Display.paragraph("Process " + pid(call) + " returned " + Bytes.format(returned) + " to the system. "
                        + Bytes.format(done.after()) + " is resident."
                        + done.remarks().stream().map(remark -> "\n" + remark).collect(joining()));
    }

    private static Display show(
            SourceCall call, JvmReport report, Function<JvmView, Json> json, Function<JvmView, Display> text) {
        JvmView view = new JvmView(report, call.all());
        return call.json() ? json.apply(view).display() : text.apply(view);
    }

    private static JvmReport only(SourceCall call) {
        requireNoMore(call, call.fromFile() ? 1 : 0);
        return look(call, Question.SIZES);
    }

    private static void requireNoMore(SourceCall call, int words) {
        if (call.words().size() > words) {
            throw new IllegalArgumentException("does not take '" + call.words().get(words) + "'; see %help "
                    + call.call().name());
        }
    }

    private static String identity(SourceCall call) {
        return call.fromFile() ? OF_A_DUMP : attached(call, RunningJvm::identity);
    }

    private static JvmReport look(SourceCall call, Question question) {
        return call.fromFile() ? read(call, 0, question) : attached(call, jvm -> jvm.look(question));
    }

    private static JvmReport read(SourceCall call, int word, Question question) {
        String file = call.words().get(word);
        try (StepBars progress = new StepBars(call.session())) {
            return DumpFile.read(UserFiles.path(file), question, progress);
        } catch (IOException e) {
            call.session().checkInterrupt();
            throw CellFailure.ofFile("read", file, e);
        }
    }

    private static long pid(SourceCall call) {
        return RunningJvm.parsePid(call.values().getOrDefault("--pid", ""));
    }

    private static <T> T attached(SourceCall call, Work<T> work) {
        String pause = call.values().get("--max-pause");
        Duration maxPause = pause == null ? RunningJvm.USUAL_PAUSE : RunningJvm.parseTime("--max-pause", pause);
        try (StepBars progress = new StepBars(call.session());
                RunningJvm jvm = new RunningJvm(pid(call), maxPause, progress)) {
            return work.on(jvm);
        } catch (IOException e) {
            call.session().checkInterrupt();
            throw CellFailure.ofFile("look at", "process " + pid(call), e);
        }
    }
}
