package dev.tensorrepl.report.diagnosis;

import static java.util.Comparator.comparingLong;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.common.Words;
import dev.tensorrepl.holders.Hold;
import dev.tensorrepl.holders.PathFinder.Branch;
import dev.tensorrepl.holders.PathPattern;
import dev.tensorrepl.holders.Root;
import dev.tensorrepl.memory.Capture;
import dev.tensorrepl.memory.Capture.BlockInfo;
import dev.tensorrepl.report.Cause;
import dev.tensorrepl.report.Holdings;
import dev.tensorrepl.report.Report;
import dev.tensorrepl.report.TensorInfo;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** Sorts reserved bytes by cause, and allocated blocks into entries that are held alike. */
public final class Diagnosis {
    /**
     * How much to work out. Naming every autograd graph that holds an entry costs a search, and so does its fix.
     *
     * @param blocks those that the report is about
     * @param detailed for how many of the largest entries to name every graph
     * @param withFixes whether those get fixes too
     */
    public record Scope(Predicate<BlockInfo> blocks, int detailed, boolean withFixes) {
        public static final Scope EVERYTHING = new Scope(_ -> true, Integer.MAX_VALUE, true);
        public static final Scope OUTLINE = new Scope(_ -> true, 0, false);

        public Scope only(Predicate<BlockInfo> chosen) {
            return new Scope(chosen, detailed, withFixes);
        }

        public Scope largest(int count) {
            return new Scope(blocks, count, withFixes);
        }
    }

    private record Likeness(Cause cause, Set<Root> roots, Object kind) {}

    private record Group(Cause cause, List<BlockInfo> blocks, long requested) {}

    private final Capture capture;
    private final Holders holders;
    private final Holdings holdings;
    private final Map<PathPattern, PathPattern> mergedInto = new HashMap<>();

    private Diagnosis(Capture capture, Holders holders) {
        this.capture = capture;
        this.holders = holders;
        this.holdings = holders.holdings;
    }

    public static Report of(Capture capture, Holders holders, Scope scope) {
        return new Diagnosis(capture, holders).report(scope);
    }

    private Report report(Scope scope) {
        List<BlockInfo> blocks =
                capture.allocatedBlocks().filter(scope.blocks()).toList();
        Map<Cause, Long> classes = new EnumMap<>(Cause.class);
        List<Report.Entry> entries = new ArrayList<>();
        for (Group group : groups(blocks)) {
            classes.merge(group.cause(), group.requested(), Long::sum);
            boolean detailed = entries.size() < scope.detailed();
            entries.add(entry(group, detailed, detailed && scope.withFixes()));
        }
        blocks.forEach(block -> classes.merge(Cause.ROUNDING, block.size() - block.requested(), Long::sum));
        for (Capture.SegmentInfo segment : capture.segments()) {
            Cause cause = segment.isIdle() ? Cause.REUSABLE : Cause.TRAPPED;
            segment.blocks().stream()
                    .filter(scope.blocks().and(BlockInfo::isFree))
                    .forEach(block -> classes.merge(cause, block.size(), Long::sum));
        }
        return new Report(capture, Map.copyOf(classes), List.copyOf(entries), holdings, holders.caveats);
    }

    /** The largest first. */
    private List<Group> groups(List<BlockInfo> blocks) {
        blocks.forEach(this::mergePatterns);
        return blocks.stream().collect(groupingBy(this::likeness)).entrySet().stream()
                .map(like -> new Group(
                        like.getKey().cause(),
                        List.copyOf(like.getValue()),
                        like.getValue().stream().mapToLong(BlockInfo::requested).sum()))
                .sorted(comparingLong((Group group) -> -group.requested())
                        .thenComparingLong(group -> group.blocks().getFirst().serial()))
                .toList();
    }

    private Report.Entry entry(Group group, boolean detailed, boolean withFixes) {
        List<BlockInfo> blocks = group.blocks();
        BlockInfo first = blocks.getFirst();
        List<Branch> branches = detailed ? holders.branchesTo(blocks) : List.of();
        List<Branch> graphs = branches.stream()
                .filter(branch -> branch.link().equals(TensorInfo.GRAPH))
                .toList();
        List<String> paths =
                detailed ? holdings.paths(blocks, graphs.stream().map(Branch::path)) : holdings.paths(blocks);
        boolean explained = !first.owned() || !paths.isEmpty();
        return new Report.Entry(
                group.cause(),
                blocks,
                paths.isEmpty() ? List.of(holders.excuse(first)) : paths,
                explained,
                Stream.of(Stream.of(describe(group, graphs)), remarkOnNoGrad(blocks, graphs), remarksOnRoots(first))
                        .flatMap(remarks -> remarks)
                        .collect(joining(", ")),
                withFixes && explained
                        ? new Fixer(capture, holders, blocks, branches).fixes(group.cause())
                        : List.of());
    }

    private String describe(Group group, List<Branch> graphs) {
        List<BlockInfo> blocks = group.blocks();
        int count = blocks.size();
        String tensors = holdings.describeTensors(blocks);
        String what = tensors.isEmpty()
                ? Words.count(count, "buffer")
                : (count == 1 ? "" : Words.number(count) + " x ") + tensors;
        return switch (group.cause()) {
            case PINNED_BY_VIEW -> describeViews(blocks);
            case USER_LOCKED -> what + (blocks.getFirst().owned() ? ", and user-locked" : " that no tensor holds");
            case WORKSPACE -> "a library's workspace";
            case AUTOGRAD_GRAPH -> describeGraphs(blocks, graphs);
            default -> {
                boolean computed = Holdings.tensors(holdings.of(blocks).filter(hold -> hold.link() == null))
                        .anyMatch(tensor -> tensor.role == TensorInfo.Role.COMPUTED);
                yield what + (!computed ? "" : count == 1 ? ", with an autograd graph" : ", with autograd graphs");
            }
        };
    }

    private String describeGraphs(List<BlockInfo> blocks, List<Branch> graphs) {
        long owners =
                graphs.stream().map(branch -> branch.edge().source).distinct().count();
        long gradients = blocks.stream().filter(holders::isGradient).count();
        long saved = blocks.size() - gradients;
        return (owners == 0 ? "autograd graphs" : Words.count(owners, "autograd graph"))
                + (saved == 0 ? "" : ", " + Words.count(saved, "saved tensor"))
                + (gradients == 0 ? "" : ", " + Words.count(gradients, "gradient"));
    }

    private String describeViews(List<BlockInfo> blocks) {
        List<TensorInfo> views = Holdings.tensors(holdings.of(blocks)).toList();
        String bytes = Bytes.format(views.stream().mapToLong(view -> view.bytes).sum());
        if (blocks.size() > 1) {
            return "views of " + bytes + " in all keep these " + Words.number(blocks.size()) + " buffers";
        }
        return views.size() == 1
                ? "a " + bytes + " view keeps this whole buffer"
                : "views of " + bytes + " in all keep this whole buffer";
    }

    private Stream<String> remarkOnNoGrad(List<BlockInfo> blocks, List<Branch> graphs) {
        return Stream.concat(
                                holdings.of(blocks).map(Hold::summary),
                                graphs.stream()
                                        .map(branch -> branch.edge().source.summary()))
                        .anyMatch(summary -> summary instanceof TensorInfo tensor && tensor.missedNoGrad)
                ? Stream.of("since noGrad does not reach other threads: put it inside the lambda that they run")
                : Stream.empty();
    }

    private Stream<String> remarksOnRoots(BlockInfo block) {
        boolean several = holdings.roots(block).size() > 1;
        return holdings.of(block).stream()
                .map(Hold::root)
                .filter(root -> !root.remark().isEmpty())
                .map(root -> (several ? root.name() + ": " : "") + root.remark())
                .distinct();
    }

    private Likeness likeness(BlockInfo block) {
        List<Hold> holds = holdings.of(block);
        Object kind = holds.isEmpty()
                ? Arrays.asList(holders.excuse(block), block.userLocked() ? block.lockedAt() : block.madeAt())
                : leader(plainest(holds).getFirst().path().pattern());
        return new Likeness(cause(block, holds), holdings.roots(block), kind);
    }

    private Cause cause(BlockInfo block, List<Hold> holds) {
        if (block.userLocked()) {
            return Cause.USER_LOCKED;
        } else if (holds.isEmpty()) {
            return Cause.HELD;
        } else if (holds.stream().allMatch(Diagnosis::isWorkspace)) {
            return Cause.WORKSPACE;
        } else if (holds.stream().allMatch(Holdings::isByGraph)) {
            return Cause.AUTOGRAD_GRAPH;
        }
        long mostSeen = block.requested() - block.requested() / 8;
        if (!holds.stream()
                .allMatch(hold -> hold.summary() instanceof TensorInfo view && view.bytes < block.requested())) {
            return Cause.HELD;
        }
        long seen = 0;
        long copies = 0;
        for (TensorInfo view : Holdings.tensors(holds.stream()).toList()) {
            seen += view.bytes;
            copies += Outcome.blockSize(capture, view);
        }
        return seen < mostSeen && copies < block.size() ? Cause.PINNED_BY_VIEW : Cause.HELD;
    }

    private static boolean isWorkspace(Hold hold) {
        return hold.summary() == null
                && (hold.root().kind() == Root.Kind.STATIC || hold.root().kind() == Root.Kind.CACHE);
    }

    /** Patterns that lead to one buffer, such as {@code steps[*].state} and {@code steps[*].next}, make one entry. */
    private void mergePatterns(BlockInfo block) {
        List<Hold> holds = plainest(holdings.of(block));
        for (Hold hold : holds) {
            PathPattern first = leader(holds.getFirst().path().pattern());
            PathPattern other = leader(hold.path().pattern());
            if (!other.equals(first)) {
                mergedInto.put(other, first);
            }
        }
    }

    /** One graph keeps inputs and parameters alike, which does not make them one entry. */
    private static List<Hold> plainest(List<Hold> holds) {
        List<Hold> plain =
                holds.stream().filter(hold -> !Holdings.isByGraph(hold)).toList();
        return plain.isEmpty() ? holds : plain;
    }

    private PathPattern leader(PathPattern pattern) {
        PathPattern leader = pattern;
        for (PathPattern next = mergedInto.get(leader); next != null; next = mergedInto.get(leader)) {
            leader = next;
        }
        return leader;
    }
}
