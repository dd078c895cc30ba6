package dev.tensorrepl.report.diagnosis;

import static java.util.Objects.requireNonNull;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.holders.Hold;
import dev.tensorrepl.holders.PathFinder.Branch;
import dev.tensorrepl.holders.Root;
import dev.tensorrepl.memory.Capture;
import dev.tensorrepl.memory.Capture.BlockInfo;
import dev.tensorrepl.report.Cause;
import dev.tensorrepl.report.Fix;
import dev.tensorrepl.report.Holdings;
import dev.tensorrepl.report.TensorInfo;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** Tries the fixes for an entry, from the gentlest on, until one frees all of it. */
final class Fixer {
    private final Capture capture;
    private final Holders holders;
    private final List<BlockInfo> blocks;
    private final List<Branch> branches;
    private final List<Hold> holds;

    /** @param branches the tensors whose graph or gradient keeps some of the blocks */
    Fixer(Capture capture, Holders holders, List<BlockInfo> blocks, List<Branch> branches) {
        this.capture = capture;
        this.holders = holders;
        this.blocks = blocks;
        this.branches = branches;
        this.holds = holders.holdings.of(blocks).toList();
    }

    List<Fix> fixes(Cause cause) {
        Optional<Fix> gentle = switch (cause) {
            case PINNED_BY_VIEW -> rewrite(Remedy.COPY).or(this::adviseCopies);
            case AUTOGRAD_GRAPH ->
                rewrite(Remedy.DETACH).or(this::adviseDetaching).or(this::dropGradients);
            case HELD -> dropGradients();
            default -> Optional.empty();
        };
        // Where copies would be large, letting go frees much more.
        boolean enough = gentle.filter(
                        fix -> cause != Cause.PINNED_BY_VIEW || fix.frees() >= Capture.size(blocks) / 4 * 3)
                .isPresent();
        return Stream.of(gentle, enough ? Optional.<Fix>empty() : letGo(cause))
                .flatMap(Optional::stream)
                .toList();
    }

    private Optional<Fix> rewrite(Remedy remedy) {
        Outcome outcome = start();
        new Rewriter(remedy, Set.copyOf(Holders.serials(blocks)), outcome).rewrite(roots());
        return outcome.ifItFrees(blocks, remedy.loss);
    }

    private Optional<Fix> adviseCopies() {
        Outcome outcome = start();
        outcome.advice.add("store a copy() of the view instead");
        Holdings.tensors(holds.stream()).forEach(outcome::allocateCopy);
        blocks.forEach(block -> outcome.cut.addAll(
                requireNonNull(holders.graph.target(block.serial())).edgesIn()));
        return outcome.ifItFrees(blocks, Fix.Loss.NOTHING);
    }

    private Optional<Fix> adviseDetaching() {
        Outcome outcome = start();
        outcome.advice.add("keep its item() or detach(), or use noGrad");
        for (Branch branch : branches) {
            if (branch.edge().source.summary() instanceof TensorInfo owner && owner.closed) {
                return Optional.empty();
            }
            outcome.cut.add(branch.edge());
        }
        return outcome.ifItFrees(blocks, Fix.Loss.GRAPH);
    }

    /** Empty unless the entry is gradients that nothing but their tensors and graphs hold. */
    private Optional<Fix> dropGradients() {
        if (holds.isEmpty() || holds.stream().anyMatch(hold -> hold.link() == null)) {
            return Optional.empty();
        }
        return rewrite(Remedy.ZERO_GRAD).or(() -> {
            Outcome outcome = start();
            outcome.advice.add("call zeroGrad() on these tensors, or on their optimizer");
            branches.stream()
                    .filter(branch -> branch.link().equals(TensorInfo.GRADIENT))
                    .forEach(branch -> outcome.cut.addAll(branch.edge().target.edges()));
            return outcome.ifItFrees(blocks, Fix.Loss.GRADIENTS);
        });
    }

    /** A model without some of its parameters is of no use, so those go with their variables. */
    private Optional<Fix> letGo(Cause cause) {
        Fix.Loss loss = cause == Cause.WORKSPACE ? Fix.Loss.NOTHING : Fix.Loss.DATA;
        boolean parameters =
                Holdings.tensors(holds.stream()).anyMatch(tensor -> tensor.role == TensorInfo.Role.PARAMETER);
        return (parameters ? Optional.<Fix>empty() : letGo(true, loss)).or(() -> letGo(false, loss));
    }

    private Optional<Fix> letGo(boolean byFields, Fix.Loss loss) {
        Outcome outcome = new Outcome(capture, holders);
        outcome.letGo(
                holds.stream().map(hold -> hold.path().pattern()).distinct().toList(), byFields ? 1 : 0, byFields);
        blocks.stream()
                .filter(BlockInfo::userLocked)
                .forEach(block -> outcome.statements.add("unlock(" + Bytes.pointer(block.address()) + "L)"));
        return outcome.ifItFrees(blocks, loss);
    }

    /** A result is not worth keeping. */
    private Outcome start() {
        Outcome outcome = new Outcome(capture, holders);
        roots().stream().filter(root -> root.kind() == Root.Kind.RESULT).forEach(outcome::drop);
        return outcome;
    }

    private List<Root> roots() {
        return holds.stream().map(Hold::root).distinct().toList();
    }
}
