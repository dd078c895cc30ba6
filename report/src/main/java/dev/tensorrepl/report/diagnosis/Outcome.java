package dev.tensorrepl.report.diagnosis;

import dev.tensorrepl.holders.Edge;
import dev.tensorrepl.holders.Hold;
import dev.tensorrepl.holders.Node;
import dev.tensorrepl.holders.ObjectGraph;
import dev.tensorrepl.holders.Root;
import dev.tensorrepl.memory.Capture;
import dev.tensorrepl.memory.Capture.BlockInfo;
import dev.tensorrepl.report.Fix;
import dev.tensorrepl.report.Holdings;
import dev.tensorrepl.report.TensorInfo;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The steps of a fix, and what they would do to the graph. What they free is what is then no longer reached. */
final class Outcome {
    final ObjectGraph graph;
    final Set<String> statements = new LinkedHashSet<>();
    final Set<String> advice = new LinkedHashSet<>();
    final Set<Edge> cut = new HashSet<>();

    private final Capture capture;
    private final Holdings holdings;
    private final Set<Root> dropped = new LinkedHashSet<>();

    /** What the new values refer to. */
    private final List<Node> kept = new ArrayList<>();

    private long newBytes;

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
            case STATIC, OTHER -> advice.add("make " + root.name() + " let go");
        }
    }

    /** Empty if some of the blocks would still be held. */
    Optional<Fix> ifItFrees(List<BlockInfo> blocks, Fix.Loss loss) {
        List<String> deleted = droppedNames(Root::isVariable);
        Set<String> released = Set.copyOf(deleted.isEmpty() ? List.of() : holdings.resultsSharingWith(deleted));
        // Running any Java releases the results.
        Set<Long> left = graph.reachable(
                root -> !dropped.contains(root)
                        && (root.kind() != Root.Kind.RESULT
                                || (statements.isEmpty() && !released.contains(root.name()))),
                kept,
                cut);
        Set<Long> own = Set.copyOf(Holders.serials(blocks));
        if (!Collections.disjoint(left, own)) {
            return Optional.empty();
        }
        List<BlockInfo> freed = capture.allocatedBlocks()
                .filter(block -> !left.contains(block.serial()))
                .filter(block -> own.contains(block.serial())
                        || (!block.userLocked() && !holdings.of(block).isEmpty()))
                .toList();
        List<String> results = holdings.of(freed)
                .map(Hold::root)
                .filter(root -> root.kind() == Root.Kind.RESULT && (!statements.isEmpty() || !dropped.contains(root)))
                .map(Root::name)
                .distinct()
                .toList();
        // Copies are no fix if they take more than they free.
        return Optional.of(
                        new Fix(commands(deleted), List.copyOf(advice), Capture.size(freed) - newBytes, loss, results))
                .filter(fix -> fix.frees() > 0);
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
