package dev.tensorrepl.attach;

import static java.util.Comparator.comparingLong;
import static java.util.Objects.requireNonNullElse;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.common.Words;
import dev.tensorrepl.holders.dump.DumpedHeap;
import dev.tensorrepl.holders.dump.HprofFile;
import dev.tensorrepl.holders.dump.Progress;
import dev.tensorrepl.memory.host.ResidentPages;
import dev.tensorrepl.report.Finding;
import dev.tensorrepl.report.JvmReport;
import dev.tensorrepl.report.Ledger;
import dev.tensorrepl.report.MemoryKind;
import dev.tensorrepl.report.ProcessReport;
import dev.tensorrepl.report.diagnosis.NativeSizes;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reports on a JVM that runs. It writes a dump of all its objects, which takes a pause but no collection. */
public final class RunningJvm implements AutoCloseable {
    public static final Duration USUAL_PAUSE = Duration.ofSeconds(5);

    /** These are about what the slowest of the tested JVMs takes, in nanoseconds. */
    private static final double TO_DUMP_AN_OBJECT = 300;

    private static final double TO_DUMP_A_BYTE = 2;
    private static final double TO_COUNT_AN_OBJECT = 40;

    /** Until they are counted, objects are taken to be as small as they usually get. */
    private static final long SMALL_OBJECT = 28;

    /** An object's record has about this much more than the object. */
    private static final long RECORD_OVERHEAD = 28;

    private static final String DUMP = "heap.hprof";

    private final AttachedJvm jvm;
    private final Duration maxPause;
    private final Progress progress;

    /** Attaches to a JVM. No step will stop it for longer than the pause, as far as that can be estimated. */
    public RunningJvm(long pid, Duration maxPause, Progress progress) throws IOException {
        this.jvm = DumpSurvey.guarded(() -> new AttachedJvm(pid, progress));
        this.maxPause = maxPause;
        this.progress = progress;
    }

    /** Reads a process id as it was typed. The error lists the JVMs that there are. */
    public static long parsePid(String text) {
        if (!text.matches("[1-9]\\d{0,9}")) {
            throw new IllegalArgumentException("--pid needs a process id"
                    + (text.isEmpty() ? "" : ", not '" + text + "'") + ". " + LinuxProcess.reachableJvms());
        }
        return Long.parseLong(text);
    }

    /** Reads a time such as {@code 500ms}, {@code 30s}, {@code 2m} or {@code 1h}. A bare number is seconds. */
    public static Duration parseTime(String flag, String text) {
        Matcher time =
                Pattern.compile("(\\d{1,6}(?:\\.\\d+)?) ?(ms|s|m|min|h)?").matcher(text);
        if (!time.matches()) {
            throw new IllegalArgumentException(flag + " needs a time such as 500ms, 30s or 2m, not '" + text + "'");
        }
        long millis = switch (requireNonNullElse(time.group(2), "s")) {
            case "ms" -> 1;
            case "s" -> 1_000;
            case "h" -> 3_600_000;
            default -> 60_000;
        };
        return Duration.ofMillis(Math.round(Double.parseDouble(time.group(1)) * (double) millis));
    }

    /** Returns text that differs for a later process with the same id. */
    public String identity() throws IOException {
        return jvm.process.pid() + " " + jvm.process.startTime();
    }

    public JvmReport look(Question question) throws IOException {
        return look(question, new Mallocs());
    }

    /** Looks twice, and in between has a profiler note the lines that allocate native memory. */
    public JvmReport watch(Duration time) throws IOException {
        return DumpSurvey.guarded(() -> {
            long start;
            Rises rises;
            Mallocs mallocs;
            String remark;
            try (Profiler profiler = new Profiler(jvm, time)) {
                start = System.nanoTime();
                rises = new Rises(look(Question.SIZES));
                for (long passed; (passed = System.nanoTime() - start) < time.toNanos(); AttachedJvm.pause(50)) {
                    progress.report("Watching", passed, time.toNanos());
                    jvm.process.requireRunning();
                    profiler.stopIfFull();
                }
                mallocs = profiler.finish();
                remark = profiler.remark();
            }
            String span = "in " + Words.duration((double) (System.nanoTime() - start));
            return rises.addTo(look(Question.EVERYTHING, mallocs), span, mallocs.unowned())
                    .withNote(remark);
        });
    }

    /**
     * What a collection and a trim did to RSS.
     *
     * @param remarks what the JVM could not do, in sentences
     */
    public record Collected(long before, long after, List<String> remarks) {}

    /** Collects garbage, and has malloc return its free pages. */
    public Collected collect() throws IOException {
        return DumpSurvey.guarded(() -> {
            long before = jvm.process.resident();
            Runnable waiting = () -> progress.report("Collecting", 0, -1);
            List<String> remarks = new ArrayList<>(jvm.run("GC.run", waiting)
                    .lines()
                    .filter(line -> !line.isBlank())
                    .toList());
            // Cleaners free native memory, and collectors give up pages, a little after the collection.
            for (long last = Long.MAX_VALUE, now; (now = jvm.process.resident()) < last - Bytes.MIB; last = now) {
                AttachedJvm.pause(400);
                waiting.run();
            }
            if (jvm.has("System.trim_native_heap")) {
                var _ = jvm.run("System.trim_native_heap", waiting);
            } else {
                remarks.add("This JVM has no System.trim_native_heap, so malloc keeps its free memory.");
            }
            return new Collected(before, jvm.process.resident(), remarks);
        });
    }

    @Override
    public void close() throws IOException {
        jvm.close();
    }

    private JvmReport look(Question question, Mallocs mallocs) throws IOException {
        try (ResidentPages pages = new ResidentPages(jvm.process.folder())) {
            return DumpSurvey.guarded(() -> look(question, mallocs, pages));
        } catch (IOException e) {
            // Whatever failed, that is the cause.
            jvm.process.requireRunning();
            throw e;
        }
    }

    private JvmReport look(Question question, Mallocs mallocs, ResidentPages pages) throws IOException {
        HeapInfo info = HeapInfo.parse(jvm.askIfKnown("GC.heap_info"));
        long bytes = info.used().isPresent() ? info.used().getAsLong() : jvm.process.resident();
        long objects = bytes / SMALL_OBJECT;
        Histogram histogram = new Histogram(List.of());
        if (!allows(dumpNanos(objects, bytes)) && allows(objects * TO_COUNT_AN_OBJECT)) {
            histogram = Histogram.parse(
                    jvm.run("GC.class_histogram -all", () -> progress.report("Counting the objects", 0, -1)));
            objects = histogram.rows().isEmpty() ? objects : histogram.objects();
            bytes = histogram.rows().isEmpty() ? bytes : histogram.bytes();
        }
        double pause = dumpNanos(objects, bytes);
        long size = bytes + objects * RECORD_OVERHEAD + 16 * Bytes.MIB;
        if (!allows(pause)) {
            return withoutDump(
                    question,
                    info,
                    histogram,
                    pages,
                    "A heap dump would stop the JVM for about " + Words.duration(pause)
                            + ". For the holders, allow that with --max-pause " + (long) Math.ceil(pause * 1.2e-9)
                            + "s.");
        }
        // Newer JVMs write the dump in parts, and then copy those into one file.
        long room = size * (jvm.java.matches("2[2-9].*|[3-9]\\d.*") ? 2 : 1);
        PrivateFolder folder = PrivateFolder.withRoom(jvm.process, room).orElse(null);
        if (folder == null) {
            return withoutDump(
                    question,
                    info,
                    histogram,
                    pages,
                    "A heap dump may need " + Bytes.format(room)
                            + ", and the JVM has no room for it. For the holders, set TMPDIR to a folder on a disk that the JVM sees by the same path.");
        }
        long start = System.nanoTime();
        HprofFile written;
        try (folder) {
            String answer = jvm.run(
                    "GC.heap_dump -all " + folder.handOver(DUMP),
                    () -> progress.report("The JVM writes its dump", Math.min(folder.bytes(), size), size));
            jvm.process.requireRunning();
            if (!answer.contains("Heap dump file created")) {
                return withoutDump(
                        question,
                        info,
                        histogram,
                        pages,
                        "The JVM could not write a heap dump: " + answer.strip().replaceFirst("(?s).*\\n", "")
                                + ". For the holders, set TMPDIR to a folder that it can write to.");
            }
            written = HprofFile.open(folder.file(DUMP), progress);
        }
        String method = "The JVM took " + Words.duration((double) (System.nanoTime() - start))
                + " to write the dump, which has been deleted.";
        try (HprofFile file = written) {
            DumpSurvey survey = new DumpSurvey(
                    DumpedHeap.of(file, 0, Map.of(), jvm.process.folder(), progress),
                    question,
                    pages::bytesIn,
                    progress);
            Footprint footprint = new Footprint(jvm, info, pages);
            survey.natives.assumeUsual(footprint.unexplained(survey.natives));
            survey.natives.setLines(
                    mallocs.shareOut(survey.blocks(), survey.search.program().ownClasses()));
            Ledger ledger = footprint.ledger(
                    survey.search.liveBytes(), OptionalLong.of(survey.search.deadBytes()), survey.natives);
            return survey.report(
                            source(),
                            OptionalLong.of(jvm.process.pid()),
                            jvm.java,
                            ledger,
                            footprint.findings(ledger, true))
                    .withMethod(method);
        }
    }

    private JvmReport withoutDump(
            Question question, HeapInfo info, Histogram histogram, ResidentPages pages, String why) throws IOException {
        if (!question.path().isEmpty()) {
            throw new IOException("a path needs the holders. " + why);
        }
        Footprint footprint = new Footprint(jvm, info, pages);
        Ledger ledger = footprint.ledger(
                info.used().orElse(footprint.mappings.heap()),
                OptionalLong.empty(),
                new NativeSizes(List.of(), pages::bytesIn));
        List<Finding> findings = new ArrayList<>(footprint.findings(ledger, false));
        long objects = ledger.bytes(MemoryKind.JAVA_HEAP.key());
        // Classes may have more bytes than are resident, where large arrays were never written to.
        findings.addAll(
                histogram.rows().isEmpty() || histogram.bytes() > objects + objects / 20
                        ? List.of(Finding.unheld(MemoryKind.JAVA_HEAP, objects, "Java heap", "objects, live or dead"))
                        : histogram.findings());
        findings.sort(comparingLong(finding -> -finding.bytes()));
        Map<MemoryKind, Long> unheld = Map.of(
                MemoryKind.NATIVE,
                ledger.bytes(Ledger.C_HEAP),
                MemoryKind.METASPACE,
                ledger.bytes(MemoryKind.METASPACE.key()));
        return new JvmReport(
                source(),
                OptionalLong.of(jvm.process.pid()),
                jvm.java,
                new ProcessReport(Optional.of(ledger), findings, List.of(), unheld, false, List.of(why)),
                Optional.empty(),
                Optional.empty(),
                Optional.empty(),
                List.of());
    }

    private String source() {
        return "process " + jvm.process.pid();
    }

    private boolean allows(double nanos) {
        return nanos <= maxPause.toMillis() * 1e6;
    }

    private static double dumpNanos(long objects, long bytes) {
        return objects * TO_DUMP_AN_OBJECT + bytes * TO_DUMP_A_BYTE;
    }
}
