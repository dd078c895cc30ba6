package dev.tensorrepl.report.diagnosis;

import static java.util.stream.Collectors.groupingBy;

import dev.tensorrepl.holders.Edge;
import dev.tensorrepl.holders.Hold;
import dev.tensorrepl.holders.Node;
import dev.tensorrepl.holders.ObjectGraph;
import dev.tensorrepl.holders.PathPattern;
import dev.tensorrepl.holders.Root;
import dev.tensorrepl.memory.Capture;
import dev.tensorrepl.memory.Capture.BlockInfo;
import dev.tensorrepl.report.Fix;
import dev.tensorrepl.report.Holdings;
import dev.tensorrepl.report.TensorInfo;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The steps of a fix, and what they would do to the graph. What they free is what is then no longer reached. */
final class Outcome {
    final ObjectGraph graph;
    final Set<String> statements = new LinkedHashSet<>();
    final Set<String> advice = new LinkedHashSet<>();
    final Set<Edge> cut = new HashSet<>();

    /** The containers that lose their elements. */
    final Set<Node> emptied = new HashSet<>();

    /** The objects whose native memory is freed by a call. */
    final Set<Node> closed = new HashSet<>();

    /** What the new values refer to. */
    final List<Node> kept = new ArrayList<>();

    /** What copies take. */
    long newBytes;

    private final Capture capture;
    private final Holdings holdings;
    private final Set<Root> dropped = new LinkedHashSet<>();

    Outcome(Capture capture, Holders holders) {
        this.capture = capture;
        this.graph = holders.graph;
        this.holdings = holders.holdings;
    }

    /** Of a copy. */
    static long blockSize(Capture capture, TensorInfo tensor) {
        return tensor.bytes == 0 ? 0 : capture.policy().blockSize(tensor.bytes);
    }

    void keep(@Nullable Node node) {
        if (node != null) {
            kept.add(node);
        }
    }

    void allocateCopy(TensorInfo tensor) {
        newBytes += blockSize(capture, tensor);
    }

    void drop(Root root) {
        dropped.add(root);
        switch (root.kind()) {
            case VARIABLE, RESULT -> {}
            case CACHE -> statements.add("emptyCache(" + capture.device().replaceAll(":(.*)", "($1)") + ")");
            case THREAD -> advice.add("let " + root.name() + " end");
            case STATIC, NAMED, OTHER -> advice.add("make " + root.name() + " let go");
        }
    }

    /** Empty if some of the blocks would still be held. */
    Optional<Fix> ifItFrees(List<BlockInfo> blocks, Fix.Loss loss) {
        Set<Long> left = graph.reachable(remainingRoots(), kept, cut);
        Set<Long> own = Set.copyOf(Holders.serials(blocks));
        if (!Collections.disjoint(left, own) || graph.isPartial()) {
            return Optional.empty();
        }
        List<BlockInfo> freed = capture.allocatedBlocks()
                .filter(block -> own.contains(block.serial()) || isFreed(block, left))
                .toList();
        long frees = Capture.size(freed) - newBytes;
        // Copies are no fix if they take more than they free.
        return Optional.of(fix(frees, loss, holdings.of(freed).map(Hold::root), OptionalLong.of(frees), ""))
                .filter(_ -> frees > 0);
    }

    /** The bytes of the tensors that are no longer held. */
    long tensorBytesNotIn(Set<Long> left) {
        return Capture.size(
                capture.allocatedBlocks().filter(block -> isFreed(block, left)).toList());
    }

    Predicate<Root> remainingRoots() {
        List<String> deleted = droppedNames(Root::isVariable);
        Set<String> released = Set.copyOf(deleted.isEmpty() ? List.of() : holdings.resultsSharingWith(deleted));
        // Running any Java releases the results.
        return root -> !dropped.contains(root)
                && (root.kind() != Root.Kind.RESULT || (statements.isEmpty() && !released.contains(root.name())));
    }

    /** @param formerHolders of all that is freed */
    Fix fix(long frees, Fix.Loss loss, Stream<Root> formerHolders, OptionalLong returns, String note) {
        List<String> results = formerHolders
                .filter(root -> root.kind() == Root.Kind.RESULT && (!statements.isEmpty() || !dropped.contains(root)))
                .map(Root::name)
                .distinct()
                .toList();
        return new Fix(
                commands(droppedNames(Root::isVariable)), List.copyOf(advice), frees, loss, results, returns, note);
    }

    /**
     * Makes some paths let go, each at its deepest field that a statement can empty, or else at its root.
     *
     * @param depth the most fields to go through
     * @param clearing whether a container is rather cleared than set to null
     */
    void letGo(List<PathPattern> patterns, int depth, boolean clearing) {
        patterns.stream()
                .collect(groupingBy(PathPattern::root, LinkedHashMap::new, Collectors.toList()))
                .forEach((root, paths) -> {
                    Optional<Handle> whole = Handle.of(root, graph);
                    List<Handle> fields = paths.stream()
                            .flatMap(path ->
                                    whole
                                            .flatMap(handle -> handle.deepest(path.leadingFields(), depth, graph))
                                            .stream())
                            .toList();
                    if (fields.size() == paths.size()) {
                        fields.forEach(field -> field.empty(clearing, this));
                    } else if (!root.isVariable()
                            && whole.filter(Handle::canBeEmptied).isPresent()) {
                        whole.get().empty(clearing, this);
                    } else {
                        drop(root);
                    }
                });
    }

    private boolean isFreed(BlockInfo block, Set<Long> left) {
        return !left.contains(block.serial())
                && !block.userLocked()
                && !holdings.of(block).isEmpty();
    }

    /** A magic cannot share a line with Java. Variables go last, since a statement may go through one. */
    private List<String> commands(List<String> deleted) {
        if (statements.isEmpty()) {
            return deleted.isEmpty() ? List.of() : List.of("%del " + String.join(" ", deleted));
        }
        Stream<String> emptied =
                droppedNames(root -> root.kind() == Root.Kind.VARIABLE).stream().map(name -> name + " = null");
        return Stream.concat(statements.stream(), emptied).toList();
    }

    private List<String> droppedNames(Predicate<Root> chosen) {
        return dropped.stream().filter(chosen).map(Root::name).toList();
    }
}
