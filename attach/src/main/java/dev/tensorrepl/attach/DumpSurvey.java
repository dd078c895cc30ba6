package dev.tensorrepl.attach;

import static java.util.Comparator.comparing;
import static java.util.Comparator.comparingInt;
import static java.util.Comparator.comparingLong;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.common.Words;
import dev.tensorrepl.holders.DumpSearch;
import dev.tensorrepl.holders.DumpedProgram;
import dev.tensorrepl.holders.HolderSearch;
import dev.tensorrepl.holders.PathMerger;
import dev.tensorrepl.holders.Root;
import dev.tensorrepl.holders.dump.DumpedHeap;
import dev.tensorrepl.holders.dump.HprofFile;
import dev.tensorrepl.holders.dump.Progress;
import dev.tensorrepl.holders.heap.Heap;
import dev.tensorrepl.holders.offheap.NativeBlock;
import dev.tensorrepl.memory.Allocation;
import dev.tensorrepl.report.Finding;
import dev.tensorrepl.report.Fix;
import dev.tensorrepl.report.Holdings;
import dev.tensorrepl.report.JvmReport;
import dev.tensorrepl.report.Ledger;
import dev.tensorrepl.report.Ledger.Row;
import dev.tensorrepl.report.MemoryKind;
import dev.tensorrepl.report.ProcessReport;
import dev.tensorrepl.report.diagnosis.Diagnosis;
import dev.tensorrepl.report.diagnosis.Holders;
import dev.tensorrepl.report.diagnosis.NativeSizes;
import dev.tensorrepl.report.diagnosis.ProcessDiagnosis;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.function.LongBinaryOperator;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** The holders in one dump. It reads the dump until its report is made. */
final class DumpSurvey {
    /** A dump of live objects only has a little garbage too, which the JVM refers to in ways that it does not list. */
    private static final long NOTABLE_GARBAGE = 8 * Bytes.MIB;

    /** So many open owners of native memory are worth a note, even if their size is not known. */
    private static final int MANY_OWNERS = 50;

    final DumpSearch search;
    final NativeSizes natives;
    private final DumpedHeap heap;
    private final Question question;
    private final HolderSearch.Result result;

    /** The function gives the resident bytes of a range, from its address and size. */
    DumpSurvey(DumpedHeap heap, Question question, LongBinaryOperator resident, Progress progress) {
        this.heap = heap;
        this.question = question;
        this.search = new DumpSearch(heap, progress);
        this.result = search.run(question.path());
        this.natives = new NativeSizes(result.nativeBlocks(), resident);
    }

    static List<Row> rowsOf(NativeSizes natives, String remark) {
        return Stream.of(
                        MemoryKind.DIRECT_BUFFER,
                        MemoryKind.MAPPED_FILE,
                        MemoryKind.ARENA,
                        MemoryKind.THREADS,
                        MemoryKind.NATIVE)
                .map(kind -> new Row(
                        kind.key(),
                        kind.title,
                        natives.resident(kind),
                        (kind == MemoryKind.THREADS || kind == MemoryKind.NATIVE ? "an estimate, " : "") + remark,
                        false))
                .toList();
    }

    /** Runs an analysis of a dump. Objects that contradict each other, or too many, end it with a clear error. */
    static <T> T guarded(Callable<T> analysis) throws IOException {
        try {
            return analysis.call();
        } catch (UncheckedIOException e) {
            throw e.getCause();
        } catch (IndexOutOfBoundsException | StackOverflowError e) {
            throw HprofFile.damaged("its objects are not as any JVM makes them");
        } catch (InternalError e) {
            throw new IOException("it was cut short while it was read", e);
        } catch (OutOfMemoryError e) {
            throw new IOException(
                    "it needs more than our Java heap's "
                            + Bytes.format(Runtime.getRuntime().maxMemory()) + "; allow more with -J-Xmx",
                    e);
        } catch (IOException | RuntimeException e) {
            throw e;
        } catch (Exception e) {
            throw new IllegalStateException(e);
        }
    }

    List<NativeBlock> blocks() {
        return result.nativeBlocks();
    }

    /** Returns the report on a file, whose ledger has what the dump tells. */
    JvmReport report(String source) {
        natives.assumeUsual(Long.MAX_VALUE);
        List<Row> rows = new ArrayList<>(List.of(
                new Row("Java heap", search.liveBytes(), "live objects"),
                new Row(Footprint.GARBAGE, "garbage", search.deadBytes(), "an estimate of the dead objects", true)));
        rows.addAll(rowsOf(natives, "as allocated; a dump does not tell what is resident"));
        Ledger ledger = new Ledger(new Row("total", "All that the dump tells of", Ledger.sum(rows), "", true), rows);
        return report(source, OptionalLong.empty(), search.javaVersion(), ledger, List.of());
    }

    /** Adds the dump's findings to others. */
    JvmReport report(String source, OptionalLong pid, String java, Ledger ledger, List<Finding> others) {
        Holders holders = new Holders(result, List.of());
        ProcessDiagnosis diagnosis = new ProcessDiagnosis(ProcessDiagnosis.NO_TENSORS, holders, natives);
        List<Finding> findings = new ArrayList<>(others);
        diagnosis
                .findings(Diagnosis.Scope.EVERYTHING.largest(question.fixes()))
                .forEach(finding -> findings.add(
                        isGarbage(finding.roots())
                                ? garbage(
                                        finding.bytes(),
                                        finding.resident(),
                                        "the native memory of dead objects: " + finding.remark(),
                                        pid,
                                        finding.made())
                                : withDistinctPaths(finding)));
        long dead = ledger.bytes(Footprint.GARBAGE);
        if (dead >= Math.max(NOTABLE_GARBAGE, search.liveBytes() / 50)) {
            findings.add(garbage(
                    dead, dead, "an estimate of dead Java objects, which wait for a collection", pid, List.of()));
        }
        findings.sort(comparingLong(finding -> -finding.bytes()));
        List<ProcessReport.Piece> pieces = diagnosis.pieces();
        List<String> notes = Stream.concat(result.caveats().stream(), unmeasured(pieces).stream())
                .toList();
        Map<MemoryKind, Long> unheld = Map.of(
                MemoryKind.NATIVE,
                ledger.bytes(Ledger.C_HEAP),
                MemoryKind.METASPACE,
                ledger.bytes(MemoryKind.METASPACE.key()));
        return new JvmReport(
                source,
                pid,
                java,
                new ProcessReport(Optional.of(ledger), atThePath(findings, pieces), pieces, unheld, false, notes),
                Optional.of(new JvmReport.LiveObjects(search.liveBytes(), search.liveObjects())),
                search.failure().map(this::describe),
                Optional.empty(),
                List.of(heap.layout()));
    }

    /** A path that leads to one object has limited the search itself. Any other is matched as text. */
    private List<Finding> atThePath(List<Finding> findings, List<ProcessReport.Piece> pieces) {
        if (question.path().isEmpty()) {
            return findings;
        } else if (result.focus() != Heap.NULL) {
            return findings.stream()
                    .filter(finding -> !finding.roots().isEmpty())
                    .toList();
        }
        List<Finding> found = findings.stream()
                .filter(finding -> finding.paths().stream().anyMatch(Holdings.atOrBelow(question.path())))
                .toList();
        if (found.isEmpty()) {
            List<String> largest = pieces.stream()
                    .sorted(comparingLong(piece -> -piece.bytes()))
                    .map(piece -> piece.paths().getFirst().root().name())
                    .distinct()
                    .limit(3)
                    .toList();
            throw new IllegalArgumentException("nothing is held at " + question.path()
                    + "; a path starts at a static field or a thread, such as " + String.join(", ", largest));
        }
        return found;
    }

    /** A server's roots all lead to each other. Of those that are not the program's own, one path to each field is enough. */
    private Finding withDistinctPaths(Finding finding) {
        List<String> own = finding.roots().stream()
                .filter(root -> Stream.ofNullable(root.field())
                        .anyMatch(field -> search.program().isEditable(field.owner)))
                .map(Root::name)
                .toList();
        Predicate<String> isOwn =
                path -> own.stream().anyMatch(root -> Holdings.atOrBelow(root).test(path));
        Set<String> ends = new HashSet<>();
        List<String> paths = new ArrayList<>();
        for (String path : finding.paths().stream()
                .sorted(comparing(path -> !isOwn.test(path)))
                .toList()) {
            if ((ends.add(path.replaceAll("\\[[^]]*]", "").replaceFirst(".*\\.", "")) && !path.endsWith("..."))
                    || isOwn.test(path)
                    || paths.isEmpty()) {
                paths.add(path);
            }
        }
        return new Finding(
                finding.kind(),
                finding.bytes(),
                finding.resident(),
                paths,
                finding.roots(),
                finding.remark(),
                finding.made(),
                finding.fixes(),
                finding.minor());
    }

    private static boolean isGarbage(Set<Root> roots) {
        return !roots.isEmpty() && roots.stream().allMatch(root -> root.kind() == Root.Kind.GARBAGE);
    }

    private static Finding garbage(
            long bytes, long resident, String remark, OptionalLong pid, List<? extends Allocation> made) {
        List<Fix> fixes = pid.stream()
                .mapToObj(id -> new Fix(
                        List.of("%gc --pid " + id),
                        List.of(),
                        bytes,
                        Fix.Loss.NOTHING,
                        List.of(),
                        OptionalLong.empty(),
                        "it pauses the JVM",
                        false,
                        false))
                .toList();
        return new Finding(
                MemoryKind.AWAITING_CLEANUP,
                bytes,
                resident,
                List.of("garbage"),
                Set.of(),
                remark,
                made,
                fixes,
                bytes < Bytes.MIB);
    }

    private static Optional<String> unmeasured(List<ProcessReport.Piece> pieces) {
        return pieces.stream()
                .filter(piece ->
                        piece.isOfUnknownSize() && piece.paths().size() >= MANY_OWNERS && !isGarbage(piece.roots()))
                .max(comparingInt(piece -> piece.paths().size()))
                .map(piece -> Words.number(piece.paths().size()) + " objects at "
                        + PathMerger.merge(piece.paths().stream()).getFirst()
                        + " seem to own native memory, whose size is not known.");
    }

    private JvmReport.Failure describe(DumpSearch.Failure failure) {
        DumpedProgram program = search.program();
        String place = Stream.concat(
                        failure.stack().stream()
                                .filter(frame -> program.ownClasses().contains(frame.getClassName())),
                        failure.stack().stream())
                .findFirst()
                .map(program::locate)
                .orElse("");
        return new JvmReport.Failure(
                failure.thread(),
                place,
                failure.stack().stream().map(program::locate).toList());
    }
}
