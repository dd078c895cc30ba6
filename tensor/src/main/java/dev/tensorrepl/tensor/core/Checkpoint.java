package dev.tensorrepl.tensor.core;

import static java.util.Objects.requireNonNull;

import dev.tensorrepl.common.Words;
import dev.tensorrepl.memory.Allocator;
import dev.tensorrepl.memory.Buffer;
import dev.tensorrepl.memory.context.Role;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.BiPredicate;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import java.util.function.ToDoubleFunction;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A function whose graph is dropped at once, and made again in the backward pass. That would give wrong gradients if the
 * function then did something else, so the two passes are compared.
 */
public final class Checkpoint implements GradFunction {
    private static final String OP = "checkpoint";

    /** Allows for sums that another number of threads rounds otherwise. */
    private static final double TOLERANCE = 1e-7;

    private static volatile Supplier<Map<String, Integer>> variables = Map::of;

    /** One pass of a function, which marks the nodes that it makes. */
    static final class Region {
        private final boolean repeats;

        /** A hash of the numbers that the running op has given its kernels. */
        long numbers;

        private Region(boolean repeats) {
            this.repeats = repeats;
        }
    }

    /**
     * What a pass has recorded.
     *
     * @param outside the leaves of its graph, and the older nodes at which that ends
     * @param saved what its nodes have saved
     * @param hash of its ops, with their shapes and numbers
     */
    private record Pass(List<GradNode> outside, List<TensorImpl> saved, long hash) {}

    private record End(GradNode node, Layout place) {}

    private final UnaryOperator<TensorImpl> function;
    private final ToDoubleFunction<TensorImpl> checksum;
    private final BiPredicate<TensorImpl, TensorImpl> equal;
    private final Activity activity = OpScope.current().activity;
    private final Map<String, Integer> variablesAtFirst = variables.get();
    private final boolean tracksInput;

    /** The keys from which the function drew its random numbers. */
    private final List<Long> keys = new ArrayList<>();

    /** The nodes outside from which it computes, which its own node keeps alive. */
    private final List<GradNode> sources = new ArrayList<>();

    /** Where in the first pass's saved tensors those are that it read from outside. */
    private final List<Integer> olderPositions = new ArrayList<>();

    private long firstHash;
    private double firstChecksum;

    private Checkpoint(
            UnaryOperator<TensorImpl> function,
            ToDoubleFunction<TensorImpl> checksum,
            BiPredicate<TensorImpl, TensorImpl> equal,
            boolean tracksInput) {
        this.equal = equal;
        this.function = function;
        this.checksum = checksum;
        this.tracksInput = tracksInput;
    }

    /** Lets an error name the variables of a REPL that have changed. Each comes with a hash of its value. */
    public static void watchVariables(Supplier<Map<String, Integer>> hashes) {
        variables = hashes;
    }

    /** Runs a side effect, such as an update of running statistics, unless this thread is in a function's second pass. */
    public static void once(Runnable effect) {
        Region region = OpScope.current().region;
        if (region == null) {
            effect.run();
        } else if (!region.repeats) {
            // Its numbers would make the two passes differ.
            long numbers = region.numbers;
            effect.run();
            region.numbers = numbers;
        }
    }

    private static boolean isRepeating() {
        Region region = OpScope.current().region;
        return region != null && region.repeats;
    }

    static void noteNumbers(Term[] inputs) {
        Region region = OpScope.current().region;
        for (int k = 0; region != null && k < inputs.length; k++) {
            if (inputs[k] instanceof Literal number) {
                region.numbers =
                        31 * region.numbers + Long.hashCode(number.operand().base());
            }
        }
    }

    public static TensorImpl run(
            UnaryOperator<TensorImpl> function,
            ToDoubleFunction<TensorImpl> checksum,
            BiPredicate<TensorImpl, TensorImpl> equal,
            TensorImpl x) {
        return Autograd.isRecording()
                ? OpScope.step(() -> new Checkpoint(function, checksum, equal, Autograd.tracks(x)).firstPass(x))
                : function.apply(x);
    }

    private TensorImpl firstPass(TensorImpl x) {
        Map<Allocator, Long> lastSerials = new HashMap<>();
        Backends.opened()
                .forEach(device ->
                        lastSerials.put(device.allocator(), device.allocator().lastSerial()));
        Region region = new Region(isRepeating());
        // A result that the function leaves in a field, such as an auxiliary loss, keeps its own way back to x.
        TensorImpl input = Autograd.link(OP, x.detach(), x, Autograd.SAME);
        int writes = x.buffer.writes();
        LongSupplier outer = Creation.keys();
        TensorImpl inner = apply(region, input, () -> {
            keys.add(outer.getAsLong());
            return keys.getLast();
        });
        GradNode last = inner.autograd.node;
        if (x.buffer.writes() != writes && (tracksInput || last != null)) {
            throw new IllegalStateException(
                    "checkpoint: the function changed its input in place, so it cannot run again; change a copy()");
        } else if (last == null) {
            return inner;
        }
        Pass pass = survey(region, last);
        firstHash = pass.hash;
        firstChecksum = checksum.applyAsDouble(inner);
        List<GradNode.Edge> edges = new ArrayList<>();
        for (GradNode source : pass.outside) {
            if (source.equals(input.autograd.node)) {
                edges.add(new GradNode.Edge(0, requireNonNull(x.autograd.node), x.place));
            } else {
                sources.add(source);
                edges.add(new GradNode.Edge(sources.size(), source, source.whole));
            }
        }
        // Saving the weights too makes backward() refuse one that was changed in place, as it would with no checkpoint.
        Set<Buffer> seen = new HashSet<>(List.of(x.buffer));
        for (int k = 0; k < pass.saved.size(); k++) {
            Buffer buffer = pass.saved.get(k).buffer;
            if (buffer.serial() <= lastSerials.getOrDefault(buffer.allocator(), 0L) && seen.add(buffer)) {
                olderPositions.add(k);
            }
        }
        Stream<TensorImpl> older = olderPositions.stream().map(pass.saved::get);
        TensorImpl result = inner.detach();
        GradNode node = new GradNode(OP, result);
        result.autograd.setNode(node);
        node.link(edges, this, Stream.concat(Stream.of(x), older).toArray(TensorImpl[]::new));
        return result;
    }

    @Override
    public List<@Nullable TensorImpl> gradients(TensorImpl grad, TensorImpl[] saved) {
        Region region = new Region(true);
        TensorImpl input = standInFor(saved[0]);
        Iterator<Long> replayed = keys.iterator();
        LongSupplier sameKeys = () -> {
            if (!replayed.hasNext()) {
                throw changed();
            }
            return replayed.next();
        };
        // Only the graph outlives this scope, and not the function's temporaries or its result.
        End end = OpScope.call(() -> {
            TensorImpl result = Autograd.resumed(() -> activity.run(() -> apply(region, input, sameKeys)));
            GradNode last = result.autograd.node;
            if (last == null || !isSame(survey(region, last), saved, input, checksum.applyAsDouble(result))) {
                throw changed();
            }
            last.retain();
            return new End(last, result.place);
        });
        IdentityHashMap<GradNode, TensorImpl> reached;
        try {
            reached = Backward.within(region, end.node, end.place, grad);
        } finally {
            end.node.release();
        }
        // The leaves have already collected their gradients.
        List<@Nullable TensorImpl> gradients = new ArrayList<>();
        gradients.add(Autograd.grad(input));
        sources.forEach(source -> gradients.add(reached.get(source)));
        return gradients;
    }

    @Override
    public boolean isUsers() {
        return true;
    }

    private boolean isSame(Pass second, TensorImpl[] saved, TensorImpl input, double secondChecksum) {
        return second.hash == firstHash
                && IntStream.range(0, olderPositions.size())
                        .allMatch(k -> olderPositions.get(k) < second.saved.size()
                                && isSame(saved[k + 1], second.saved.get(olderPositions.get(k))))
                && second.outside.stream()
                        .allMatch(source -> source.equals(input.autograd.node)
                                || (source.region != null && source.isLeaf())
                                || sources.contains(source))
                && (Double.compare(firstChecksum, secondChecksum) == 0
                        || Math.abs(firstChecksum - secondChecksum) <= TOLERANCE * firstChecksum);
    }

    /** Another mask or factor may give the same result, and yet other gradients. */
    private boolean isSame(TensorImpl first, TensorImpl second) {
        return (first.buffer.equals(second.buffer) && first.layout.offset == second.layout.offset)
                || !first.device.hasElements()
                || OpScope.call(() -> equal.test(first, second));
    }

    private TensorImpl standInFor(TensorImpl x) {
        Role role = x.buffer.role();
        TensorImpl input = Autograd.setRequired(x.detach(), tracksInput);
        x.buffer.setRole(role);
        return input;
    }

    private TensorImpl apply(Region region, TensorImpl input, LongSupplier keySource) {
        OpScope scope = OpScope.current();
        Region outer = scope.region;
        scope.region = region;
        try {
            return Creation.withKeys(keySource, () -> function.apply(input));
        } finally {
            scope.region = outer;
            if (outer != null) {
                outer.numbers = 0;
            }
        }
    }

    private static Pass survey(Region region, GradNode last) {
        List<GradNode> outside = new ArrayList<>();
        List<TensorImpl> saved = new ArrayList<>();
        long hash = 0;
        Set<GradNode> seen = new HashSet<>(List.of(last));
        for (Deque<GradNode> unseen = new ArrayDeque<>(seen); !unseen.isEmpty(); ) {
            GradNode node = unseen.pop();
            if (node.isLeaf() || !region.equals(node.region)) {
                outside.add(node);
                continue;
            }
            hash = 31 * hash + Objects.hash(node.op, Arrays.hashCode(node.whole.shape), node.numbers);
            for (GradNode.Link link : node.links) {
                saved.addAll(List.of(link.saved()));
                for (GradNode.Edge edge : link.edges()) {
                    hash = 31 * hash + Objects.hash(edge.place().offset, Arrays.hashCode(edge.place().strides));
                    if (seen.add(edge.source())) {
                        unseen.push(edge.source());
                    }
                }
            }
        }
        return new Pass(outside, saved, hash);
    }

    private IllegalStateException changed() {
        List<String> names = variables.get().entrySet().stream()
                .filter(now -> !now.getValue().equals(variablesAtFirst.getOrDefault(now.getKey(), now.getValue())))
                .map(Map.Entry::getKey)
                .toList();
        return new IllegalStateException("backward: the function of a checkpoint did something else the second time"
                + (names.isEmpty() ? "" : ". Assigned since the first: " + Words.some(names, 8))
                + ". Leave the variables and tensors that it reads, and train() or eval(), unchanged until backward()");
    }
}
