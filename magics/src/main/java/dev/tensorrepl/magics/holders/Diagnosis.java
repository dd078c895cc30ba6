package dev.tensorrepl.magics.holders;

import static java.util.Comparator.comparingLong;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.groupingBy;

import dev.tensorrepl.memory.Capture;
import dev.tensorrepl.memory.Capture.BlockInfo;
import dev.tensorrepl.tensor.Tensor;
import java.util.Arrays;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Sorts reserved bytes by cause, and allocated blocks into groups that are held alike. */
public final class Diagnosis {
    /** Blocks with one cause, the same roots and like paths. Their bytes are those asked for. */
    public record Group(Cause cause, List<BlockInfo> blocks, long bytes) {}

    private record Likeness(
            Cause cause, Set<Root> roots, @Nullable Object kind) {}

    private final Holders holders;
    private final Map<Shape, Shape> mergedInto = new HashMap<>();
    private final List<Group> groups;
    private final Map<Cause, Long> bytes = new EnumMap<>(Cause.class);

    public Diagnosis(Holders holders) {
        this(holders, _ -> true);
    }

    /** Of some blocks only. */
    public Diagnosis(Holders holders, Predicate<BlockInfo> chosen) {
        this.holders = holders;
        List<BlockInfo> blocks =
                holders.capture().allocatedBlocks().filter(chosen).toList();
        blocks.forEach(this::mergeShapes);
        groups =
                blocks.stream()
                        .collect(groupingBy(this::likeness, LinkedHashMap::new, Collectors.toList()))
                        .entrySet()
                        .stream()
                        .map(like -> new Group(
                                like.getKey().cause(),
                                like.getValue(),
                                like.getValue().stream()
                                        .mapToLong(BlockInfo::requested)
                                        .sum()))
                        .sorted(comparingLong((Group group) -> -group.bytes())
                                .thenComparingLong(
                                        group -> group.blocks().getFirst().serial()))
                        .toList();
        Stream.of(Cause.values()).forEach(cause -> bytes.put(cause, 0L));
        groups.forEach(group -> bytes.merge(group.cause(), group.bytes(), Long::sum));
        blocks.forEach(block -> bytes.merge(Cause.ROUNDING, block.size() - block.requested(), Long::sum));
        for (Capture.SegmentInfo segment : holders.capture().segments()) {
            Cause cause = segment.isIdle() ? Cause.REUSABLE : Cause.TRAPPED;
            segment.blocks().stream()
                    .filter(BlockInfo::isFree)
                    .filter(chosen)
                    .forEach(block -> bytes.merge(cause, block.size(), Long::sum));
        }
    }

    public Holders holders() {
        return holders;
    }

    /** The largest first. */
    public List<Group> groups() {
        return groups;
    }

    public long bytes(Cause cause) {
        return requireNonNull(bytes.get(cause));
    }

    /** The paths that hold a group, or what to say where there is none. */
    public List<String> paths(Group group) {
        List<String> paths = holders.allPaths(group.blocks());
        if (!paths.isEmpty()) {
            return paths;
        } else if (!group.blocks().getFirst().owned()) {
            return List.of("user lock");
        }
        return List.of(holders.effort == Holders.Effort.QUICK ? "running code" : "no path found");
    }

    /** What is special about the roots of a group. */
    public List<String> remarks(Group group) {
        boolean several = holders.roots(group.blocks().getFirst()).size() > 1;
        return holders.holds(group.blocks().getFirst()).stream()
                .map(Hold::root)
                .filter(root -> !root.remark.isEmpty())
                .map(root -> (several ? root.name + ": " : "") + root.remark)
                .distinct()
                .toList();
    }

    /** The bytes of the elements of the tensors on a group's blocks. */
    public long viewBytes(Group group) {
        return tensors(holders.holds(group.blocks())).mapToLong(Tensor::nbytes).sum();
    }

    public long viewCount(Group group) {
        return tensors(holders.holds(group.blocks())).count();
    }

    /** How many tensors have an autograd graph that keeps some of a group. */
    public long graphCount(Group group) {
        return holders.lineages.keeping(group.blocks()).stream()
                .map(Lineages.Owner::tensor)
                .distinct()
                .count();
    }

    /** How many of a group's blocks graphs keep as gradients. */
    public long gradientCount(Group group) {
        return group.blocks().stream().filter(holders.lineages::isGradient).count();
    }

    /** Whether a tensor on a group's blocks was computed with autograd recording. */
    public boolean endsGraphs(Group group) {
        return holders.holds(group.blocks())
                .anyMatch(hold -> hold.via() == Hold.Via.REFERENCE
                        && hold.tensor() != null
                        && !hold.tensor().isLeaf());
    }

    /** Whether it is known what holds a group. */
    public boolean isExplained(Group group) {
        BlockInfo first = group.blocks().getFirst();
        return !first.owned() || !holders.holds(first).isEmpty();
    }

    /** Empty if the group is not explained. */
    public Optional<Fix> fix(Group group) {
        return isExplained(group) ? Optional.of(Fixer.fix(holders, group)) : Optional.empty();
    }

    private static Stream<Tensor> tensors(Stream<Hold> holds) {
        return holds.flatMap(hold -> Stream.ofNullable(hold.tensor())).distinct();
    }

    private Likeness likeness(BlockInfo block) {
        List<Hold> holds = holders.holds(block);
        Object kind = holds.isEmpty()
                ? Arrays.asList(block.owned(), block.userLocked() ? block.lockedAt() : block.madeAt())
                : leader(plainest(holds).getFirst().route().shape);
        return new Likeness(cause(block, holds), holders.roots(block), kind);
    }

    private Cause cause(BlockInfo block, List<Hold> holds) {
        if (block.userLocked()) {
            return Cause.USER_LOCKED;
        } else if (holds.isEmpty()) {
            return Cause.HELD;
        } else if (holds.stream()
                .allMatch(hold -> hold.tensor() == null
                        && (hold.root().kind == Root.Kind.STATIC || hold.root().kind == Root.Kind.WORKSPACE))) {
            return Cause.WORKSPACE;
        } else if (holds.stream().allMatch(hold -> hold.via() == Hold.Via.GRAPH)) {
            return Cause.AUTOGRAD_GRAPH;
        }
        for (Hold hold : holds) {
            if (hold.tensor() == null || hold.tensor().nbytes() > block.requested() / 2) {
                return Cause.HELD;
            }
        }
        long seen = 0;
        long copies = 0;
        for (Tensor view : tensors(holds.stream()).toList()) {
            seen += view.nbytes();
            copies += Fixer.blockSize(holders, view);
        }
        return seen <= block.requested() / 2 && copies < block.size() ? Cause.PINNED_BY_VIEW : Cause.HELD;
    }

    /** Shapes that lead to one buffer, such as {@code steps[*].state} and {@code steps[*].next}, make one group. */
    private void mergeShapes(BlockInfo block) {
        List<Hold> holds = plainest(holders.holds(block));
        for (Hold hold : holds) {
            Shape first = leader(holds.getFirst().route().shape);
            Shape other = leader(hold.route().shape);
            if (!other.equals(first)) {
                mergedInto.put(other, first);
            }
        }
    }

    /** One graph keeps inputs and parameters alike, which does not make them a group. */
    private static List<Hold> plainest(List<Hold> holds) {
        List<Hold> plain =
                holds.stream().filter(hold -> hold.via() != Hold.Via.GRAPH).toList();
        return plain.isEmpty() ? holds : plain;
    }

    private Shape leader(Shape shape) {
        Shape leader = shape;
        for (Shape next = mergedInto.get(leader); next != null; next = mergedInto.get(leader)) {
            leader = next;
        }
        return leader;
    }
}
