package dev.tensorrepl.report.diagnosis;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.holders.HeapWeights;
import dev.tensorrepl.holders.PathPattern;
import dev.tensorrepl.holders.Root;
import dev.tensorrepl.holders.census.Share;
import dev.tensorrepl.holders.offheap.NativeBlock;
import dev.tensorrepl.holders.offheap.NativeBlock.Lifetime;
import dev.tensorrepl.memory.Capture;
import dev.tensorrepl.report.Fix;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.function.Predicate;
import java.util.function.ToDoubleFunction;
import java.util.stream.Stream;

/** Tries the fixes for memory that is not a tensor's, and adds up what each frees of every kind. */
final class ProcessFixer {
    private static final int MAX_DEPTH = 8;

    /** What an outcome would leave. */
    record After(Set<Share> shares, Set<Long> targets, Set<Long> closed, long backingBytes) {
        boolean frees(NativeBlock block) {
            return closed.contains(block.id)
                    || (block.sort.lifetime() == Lifetime.COLLECTED && !targets.contains(block.id));
        }
    }

    private final Capture host;
    private final Holders holders;
    private final HeapWeights weights;
    private final NativeSizes natives;

    /** @param host the tensors that count toward RSS */
    ProcessFixer(Capture host, Holders holders, HeapWeights weights, NativeSizes natives) {
        this.host = host;
        this.holders = holders;
        this.weights = weights;
        this.natives = natives;
    }

    Outcome start() {
        return new Outcome(host, holders);
    }

    /**
     * The narrowest way to let go that frees most of an entry.
     *
     * @param freed the part of the entry that an outcome frees, from 0 to 1
     */
    Optional<Fix> letGo(List<PathPattern> patterns, ToDoubleFunction<After> freed) {
        int deepest = patterns.stream()
                .mapToInt(pattern -> pattern.leadingFields().size())
                .max()
                .orElse(0);
        for (int depth = Math.min(deepest, MAX_DEPTH); depth >= 0; depth--) {
            Optional<Fix> fair = Optional.empty();
            // A cleared container keeps its array, but cannot be a null that surprises later code.
            for (boolean clearing : List.of(true, false)) {
                Outcome outcome = start();
                outcome.letGo(patterns, depth, clearing);
                After after = after(outcome);
                double part = freed.applyAsDouble(after);
                if (part > 0.92) {
                    return Optional.of(fix(outcome, after, Fix.Loss.DATA));
                } else if (part > 0.6) {
                    fair = Optional.of(fix(outcome, after, Fix.Loss.DATA));
                }
            }
            if (fair.isPresent()) {
                return fair;
            }
        }
        return Optional.empty();
    }

    /** Empty unless the outcome frees nearly all of an entry. */
    Optional<Fix> ifItFrees(Outcome outcome, Fix.Loss loss, ToDoubleFunction<After> freed) {
        After after = after(outcome);
        return freed.applyAsDouble(after) > 0.92
                ? Optional.of(fix(outcome, after, loss)).filter(fix -> fix.frees() > 0)
                : Optional.empty();
    }

    private After after(Outcome outcome) {
        Predicate<Root> roots = outcome.remainingRoots();
        return new After(
                weights.alive(roots, outcome.kept, outcome.cut, outcome.emptied),
                holders.graph.reachable(roots, outcome.kept, outcome.cut),
                NativeCalls.freedBy(outcome.closed),
                outcome.emptied.stream()
                        .mapToLong(node -> Container.backingBytes(node.object))
                        .sum());
    }

    private Fix fix(Outcome outcome, After after, Fix.Loss loss) {
        List<Share> dead = weights.census().shares().stream()
                .filter(share ->
                        !after.shares.contains(share) && !weights.rootsOf(share).isEmpty())
                .toList();
        long onHeap = Math.max(0, dead.stream().mapToLong(Share::bytes).sum() - after.backingBytes);
        long frees = onHeap + outcome.tensorBytesNotIn(after.targets) - outcome.newBytes;
        long returns = frees;
        long lost = 0;
        Set<String> notes = new LinkedHashSet<>();
        for (NativeSizes.Size size : natives.all()) {
            NativeBlock block = size.block();
            boolean held = !holders.holdings.of(block.id).isEmpty();
            if (held && after.frees(block)) {
                frees += size.bytes();
                returns += size.resident();
                if (!block.sort.pool().isEmpty()) {
                    notes.add(block.sort.pool() + " may keep the bytes for reuse");
                }
            } else if (held && block.sort.lifetime() == Lifetime.CLOSED && !after.targets.contains(block.id)) {
                lost += size.bytes();
            }
        }
        OptionalLong leaves = notes.isEmpty() ? OptionalLong.of(Math.max(0, returns)) : OptionalLong.empty();
        if (lost > 0) {
            notes.add("first close the " + Bytes.format(lost) + " of native memory in it, or that is lost");
        }
        if (holders.graph.isPartial() || after.shares.stream().anyMatch(share -> !share.holder.isExact())) {
            notes.add("it may free more");
        }
        Stream<Root> former = dead.stream()
                .filter(share -> share.bytes() >= Bytes.MIB)
                .flatMap(share -> weights.rootsOf(share).stream());
        return outcome.fix(frees, loss, former, leaves, String.join("; ", notes));
    }
}
