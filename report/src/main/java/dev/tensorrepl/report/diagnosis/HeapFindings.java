package dev.tensorrepl.report.diagnosis;

import static java.util.Comparator.comparingLong;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.common.Words;
import dev.tensorrepl.holders.Keys;
import dev.tensorrepl.holders.Node;
import dev.tensorrepl.holders.ObjectGraph;
import dev.tensorrepl.holders.PathMerger;
import dev.tensorrepl.holders.PathPattern;
import dev.tensorrepl.holders.ReferencePath;
import dev.tensorrepl.holders.RetainedSizes;
import dev.tensorrepl.holders.Root;
import dev.tensorrepl.holders.census.Landmark;
import dev.tensorrepl.holders.census.Share;
import dev.tensorrepl.holders.heap.HeapClass;
import dev.tensorrepl.holders.heap.HeapField;
import dev.tensorrepl.report.Finding;
import dev.tensorrepl.report.Fix;
import dev.tensorrepl.report.MemoryKind;
import dev.tensorrepl.report.ProcessReport;
import dev.tensorrepl.report.TensorInfo;
import dev.tensorrepl.report.diagnosis.Fixer.After;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.function.ToDoubleFunction;
import java.util.stream.Stream;

/** Groups Java objects by the deepest path that keeps a good part of what their roots keep, and finds the fixes. */
final class HeapFindings {
    /** Less than this part of what the same roots keep is counted toward the object above. */
    private static final int PARTS = 16;

    /** The same roots keep nearly all of a server, so there the program's own fields stay apart for longer. */
    private static final int PARTS_OF_A_SERVER = 1_000;

    private static final int MAX_ROOTS_NAMED = 16;

    /** The JDK's own caches, and the objects of many tensors, are no news below this. */
    private static final long NOTABLE_IF_EXPECTED = 16 * Bytes.MIB;

    /** A share, with the landmarks by which it is named. */
    private record Unit(Share share, List<Landmark> holders, Likeness like) {
        Landmark lead() {
            return holders.getFirst();
        }
    }

    private record Likeness(Set<Root> roots, Set<PathPattern> patterns) {}

    private final RetainedSizes weights;
    private final ObjectGraph graph;
    private final Fixer fixer;
    private final List<Unit> units;

    HeapFindings(RetainedSizes weights, ObjectGraph graph, Stream<Share> shares, Fixer fixer) {
        this.weights = weights;
        this.graph = graph;
        this.fixer = fixer;
        this.units = shares.filter(share -> share.bytes() > 0)
                .map(share -> unit(
                        share,
                        share.holders().stream()
                                .filter(holder -> weights.shortestPath(holder) != null)
                                .toList()))
                .filter(unit -> !unit.holders.isEmpty())
                .toList();
    }

    Stream<ProcessReport.Piece> pieces() {
        return grouped(units).entrySet().stream()
                .map(group -> new ProcessReport.Piece(
                        MemoryKind.JAVA_HEAP,
                        bytes(group.getValue()),
                        group.getKey().roots,
                        group.getValue().stream()
                                .map(unit -> path(unit.lead()))
                                .distinct()
                                .toList(),
                        false,
                        isExpected(group.getKey(), group.getValue())));
    }

    Stream<Candidate> candidates() {
        return grouped(folded()).entrySet().stream()
                .filter(group -> !isJdksOwn(group.getKey(), group.getValue()))
                .map(group -> {
                    long bytes = bytes(group.getValue());
                    boolean minor = bytes < Candidate.NOTABLE || isExpected(group.getKey(), group.getValue());
                    return new Candidate(
                            bytes,
                            minor,
                            false,
                            withFixes -> entry(group.getKey().roots, group.getValue(), minor, withFixes));
                });
    }

    private boolean isExpected(Likeness like, List<Unit> group) {
        long ofTensors = bytes(group.stream()
                .filter(unit -> unit.share.holder.isMostlyTargets())
                .toList());
        return isJdksOwn(like, group) || (bytes(group) < NOTABLE_IF_EXPECTED && ofTensors > bytes(group) / 2);
    }

    private boolean isJdksOwn(Likeness like, List<Unit> group) {
        return bytes(group) < NOTABLE_IF_EXPECTED
                && !(graph.model().isOtherJvm() && like.patterns.stream().anyMatch(graph.model()::passesEditable))
                && (like.roots.stream().allMatch(HeapFindings::isOfJdk)
                        || group.stream().allMatch(unit -> isJdkThread(unit.lead())));
    }

    /** Moves small groups up, from the deepest on. */
    private List<Unit> folded() {
        Map<Set<Root>, Long> totals = new HashMap<>();
        units.forEach(unit -> totals.merge(weights.rootsOf(unit.share), unit.share.bytes(), Long::sum));
        List<Unit> current = units;
        for (int depth =
                        units.stream().mapToInt(unit -> unit.lead().depth).max().orElse(0);
                depth >= 0;
                depth--) {
            List<Unit> next = new ArrayList<>();
            for (Map.Entry<Likeness, List<Unit>> group : grouped(current).entrySet()) {
                HeapField field = path(group.getValue().getFirst().lead()).field();
                int parts = field != null
                                && graph.model().isOtherJvm()
                                && graph.model().isEditable(field.owner)
                        ? PARTS_OF_A_SERVER
                        : PARTS;
                boolean small = bytes(group.getValue())
                        < Math.max(Candidate.SMALLEST, totals.getOrDefault(group.getKey().roots, 0L) / parts);
                for (Unit unit : group.getValue()) {
                    Landmark above = requireNonNullElse(unit.lead().parent, unit.lead());
                    boolean moves = small && unit.lead().depth == depth && weights.shortestPath(above) != null;
                    next.add(moves ? unit(unit.share, List.of(above)) : unit);
                }
            }
            current = next;
        }
        return current;
    }

    private Unit unit(Share share, List<Landmark> holders) {
        Set<PathPattern> patterns = HashSet.newHashSet(holders.size());
        holders.forEach(holder -> patterns.add(path(holder).pattern()));
        return new Unit(share, holders, new Likeness(weights.rootsOf(share), patterns));
    }

    private Map<Likeness, List<Unit>> grouped(List<Unit> some) {
        Map<Likeness, List<Unit>> groups = new LinkedHashMap<>();
        for (Unit unit : some) {
            graph.model().checkInterrupt();
            groups.computeIfAbsent(unit.like, _ -> new ArrayList<>(1)).add(unit);
        }
        return groups;
    }

    private Finding entry(Set<Root> roots, List<Unit> group, boolean minor, boolean withFixes) {
        long bytes = bytes(group);
        Map<Landmark, Long> byHolder = new LinkedHashMap<>();
        group.forEach(unit ->
                unit.holders.forEach(holder -> byHolder.merge(outermost(holder), unit.share.bytes(), Long::sum)));
        long most = Collections.max(byHolder.values());
        List<Landmark> named = byHolder.keySet().stream()
                .filter(holder -> byHolder.getOrDefault(holder, 0L) >= most / (2 * PARTS))
                .toList();
        List<Landmark> holders =
                group.stream().flatMap(unit -> unit.holders.stream()).distinct().toList();
        List<ReferencePath> paths =
                new ArrayList<>(named.stream().map(this::path).toList());
        List<Root> others = roots.stream()
                .filter(root -> paths.stream().noneMatch(path -> path.root().equals(root)))
                .limit(MAX_ROOTS_NAMED)
                .toList();
        others.forEach(root -> holders.stream()
                .flatMap(holder -> Stream.ofNullable(weights.path(root, holder)))
                .distinct()
                .forEach(paths::add));
        ToDoubleFunction<After> freed = after -> (double) (bytes(group.stream()
                                .filter(unit -> !after.shares().contains(unit.share))
                                .toList())
                        - after.backingBytes())
                / bytes;
        Optional<CancelledTasks> cancelled = CancelledTasks.in(holders, bytes, graph);
        List<Fix> fixes = !withFixes
                ? List.of()
                : cancelled.isPresent()
                        ? List.of(cancelled.get().purge(roots, fixer.start()))
                        : Stream.of(
                                        trim(named, paths, bytes).or(() -> detach(named, paths, freed)),
                                        fixer.letGo(
                                                paths.stream()
                                                        .map(ReferencePath::pattern)
                                                        .distinct()
                                                        .toList(),
                                                List.of(),
                                                Fix.Loss.DATA,
                                                freed))
                                .flatMap(Optional::stream)
                                .toList();
        String remark = Stream.concat(
                        Stream.of(cancelled.map(CancelledTasks::remark).orElseGet(() -> describe(named, group))),
                        roots.stream()
                                .map(Root::remark)
                                .filter(text -> !text.isEmpty())
                                .distinct())
                .collect(joining(", "));
        return new Finding(
                MemoryKind.JAVA_HEAP,
                bytes,
                bytes,
                PathMerger.merge(paths.stream()),
                roots,
                remark,
                List.of(),
                fixes,
                minor);
    }

    private String describe(List<Landmark> named, List<Unit> group) {
        int object = named.getFirst().object;
        HeapClass type = graph.heap().classOf(object);
        OptionalLong length = graph.jdk().collections.size(object);
        if (isGraph(named.getFirst())) {
            return "autograd nodes, in " + objects(group);
        }
        String what = Keys.typeName(type, graph.model());
        if (named.stream()
                                .map(this::path)
                                .map(ReferencePath::pattern)
                                .distinct()
                                .count()
                        == 1
                && named.size() > 1) {
            what = Words.number(named.size()) + " x " + what;
        } else if (type.isArray) {
            what = what.replaceFirst("\\[", "[" + Words.number(graph.heap().length(object)));
        } else if (length.isPresent()) {
            long size = length.getAsLong();
            long room = graph.jdk().collections.capacity(object);
            what += " of " + Words.number(size)
                    + (room > 4L * size + Candidate.SMALLEST
                            ? " with room for about " + Words.number(room / 1000 * 1000)
                            : "");
        }
        Share largest = Collections.max(group, comparingLong(unit -> unit.share.bytes())).share;
        HeapClass commonest = largest.equals(largest.holder.own) ? null : largest.holder.commonest();
        return what + ", in " + objects(group)
                + (commonest == null || commonest.equals(type) ? "" : ", mostly " + nameOf(commonest));
    }

    /** The JDK has many nested classes called Node or Entry, so those keep the name of the class around them. */
    private String nameOf(HeapClass type) {
        boolean nested = type.isJdk && type.shortName().matches("\\w+(\\$[A-Z]\\w*)+");
        return nested ? type.shortName().replace('$', '.') : Keys.typeName(type, graph.model());
    }

    /** Offers {@code trimToSize()} for a list whose array is mostly empty. */
    private Optional<Fix> trim(List<Landmark> named, List<ReferencePath> paths, long bytes) {
        int list = named.getFirst().object;
        if (named.size() > 1 || graph.heap().classOf(list).declaration != ArrayList.class) {
            return Optional.empty();
        }
        long spare = graph.jdk().collections.spareBytes(list);
        return NamedReference.at(paths.getFirst(), graph)
                .filter(handle -> spare > bytes / 2 && handle.accessible())
                .map(handle -> {
                    String code = handle.type().raw() == ArrayList.class
                            ? handle.code()
                            : "((ArrayList<?>) " + handle.code() + ")";
                    return new Fix(
                            List.of(code + ".trimToSize()"),
                            List.of(),
                            spare,
                            Fix.Loss.NOTHING,
                            List.of(),
                            OptionalLong.of(spare),
                            "",
                            true,
                            false);
                });
    }

    private Optional<Fix> detach(List<Landmark> named, List<ReferencePath> paths, ToDoubleFunction<After> freed) {
        FixSimulation simulation = fixer.start();
        for (ReferencePath path : paths) {
            NamedReference.at(path, graph)
                    .filter(handle -> handle.assignable()
                            && handle.accessible()
                            && graph.classOf(handle.edge().target)
                                    .isA(handle.type().raw())
                            && handle.type().raw() != Object.class)
                    .ifPresent(handle -> {
                        simulation.statements.add(handle.code() + " = " + handle.code() + ".detach()");
                        simulation.cut.add(handle.edge());
                        simulation.keep(handle.edge().target.target());
                    });
        }
        return named.stream().allMatch(this::isGraph)
                ? fixer.ifItFrees(simulation, Fix.Loss.GRAPH, freed)
                : Optional.empty();
    }

    private boolean isGraph(Landmark landmark) {
        Node node = graph.nodeOf(landmark.object);
        return node != null && node.summary() instanceof TensorInfo tensor && tensor.role == TensorInfo.Role.COMPUTED;
    }

    /** The outermost landmark with the same path, since a path names no step inside the JDK's containers. */
    private Landmark outermost(Landmark landmark) {
        Landmark parent = landmark.parent;
        return parent != null && path(landmark).equals(weights.shortestPath(parent)) ? outermost(parent) : landmark;
    }

    private ReferencePath path(Landmark landmark) {
        return requireNonNull(weights.shortestPath(landmark));
    }

    private boolean isJdkThread(Landmark landmark) {
        if (landmark.parent != null) {
            return isJdkThread(landmark.parent);
        }
        HeapClass type = graph.heap().classOf(landmark.object);
        return type.isA(Thread.class) && type.name.startsWith("jdk.internal.");
    }

    static boolean isOfJdk(Root root) {
        HeapField field = root.field();
        return field != null && field.owner.isJdk;
    }

    private static String objects(List<Unit> group) {
        return Words.count(
                group.stream().mapToLong(unit -> unit.share.objects()).sum(), "Java object");
    }

    private static long bytes(List<Unit> units) {
        return units.stream().mapToLong(unit -> unit.share.bytes()).sum();
    }
}
