package dev.tensorrepl.magics.holders;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import dev.tensorrepl.memory.Bytes;
import dev.tensorrepl.memory.Capture.BlockInfo;
import dev.tensorrepl.tensor.Tensor;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.LinkedList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;

/** Works out a fix, and what it frees, by taking references out of the graph and seeing what is still reached. */
final class Fixer {
    /** The classes whose {@code clear()} is known to work and to drop every element. */
    private static final Set<Class<?>> CLEARABLE = Set.of(
            ArrayList.class,
            LinkedList.class,
            ArrayDeque.class,
            HashMap.class,
            LinkedHashMap.class,
            TreeMap.class,
            ConcurrentHashMap.class,
            HashSet.class,
            LinkedHashSet.class);

    private final Holders holders;
    private final List<BlockInfo> blocks;
    private final List<Hold> holds;
    private final Set<String> deleted = new LinkedHashSet<>();
    private final Set<String> statements = new LinkedHashSet<>();
    private final Set<String> advice = new LinkedHashSet<>();
    private final Set<Root> cutRoots = new HashSet<>();
    private final Set<Edge> cutEdges = new HashSet<>();
    private final Map<Node, Boolean> detachable = new HashMap<>();

    /** What the new values of variables refer to. */
    private final List<Node> kept = new ArrayList<>();

    private long newBytes;

    private Fixer(Holders holders, Diagnosis.Group group) {
        this.holders = holders;
        this.blocks = group.blocks();
        this.holds = holders.holds(blocks).toList();
    }

    /** The gentlest fix that frees the whole group. */
    static Fix fix(Holders holders, Diagnosis.Group group) {
        if (group.cause() == Cause.PINNED_BY_VIEW) {
            return new Fixer(holders, group).copyViews();
        }
        return new Fixer(holders, group)
                .detachGraphs()
                .or(() -> new Fixer(holders, group).dropGradients())
                .or(() -> new Fixer(holders, group).letGo(true))
                .orElseGet(() -> new Fixer(holders, group).letGo(false).orElseThrow());
    }

    /** Of a copy. */
    static long blockSize(Holders holders, Tensor view) {
        return view.nbytes() == 0 ? 0 : holders.policy.blockSize(view.nbytes());
    }

    /** Empty if that leaves some of the group held. */
    private Optional<Fix> letGo(boolean byFields) {
        for (Shape shape :
                holds.stream().map(hold -> hold.route().shape).distinct().toList()) {
            Root root = shape.root;
            boolean done =
                    (byFields && Handle.ofField(shape).filter(this::empty).isPresent())
                            || (root.kind == Root.Kind.STATIC
                                    && Handle.ofRoot(root)
                                            .filter(handle -> empty(handle, byFields))
                                            .isPresent());
            if (!done) {
                drop(root);
            }
        }
        blocks.stream()
                .filter(BlockInfo::userLocked)
                .forEach(block -> statements.add("unlock(" + Bytes.pointer(block.address()) + "L)"));
        return ifAllFreed();
    }

    /** Empty unless graphs alone hold the group. */
    private Optional<Fix> detachGraphs() {
        if (!holds.stream().allMatch(hold -> hold.via() == Hold.Via.GRAPH)
                || blocks.getFirst().userLocked()) {
            return Optional.empty();
        }
        for (Lineages.Owner owner : holders.lineages.keeping(blocks)) {
            Root root = owner.route().shape.root;
            Optional<Handle> handle =
                    Handle.ofTensor(owner.route(), owner.tensor()).filter(Handle::assignable);
            if (root.kind == Root.Kind.FLEETING_RESULT) {
                drop(root);
            } else if (Lineages.isClosed(owner.tensor())) {
                return Optional.empty();
            } else if (handle.isPresent()) {
                statements.add(handle.get().code() + " = " + handle.get().code() + ".detach()");
                cutEdges.add(handle.get().edge());
                Lineages.bufferOf(owner.node()).ifPresent(kept::add);
            } else if (!detachAllOf(root)) {
                advice.add("keep its item() or detach(), or use noGrad");
                cutEdges.add(owner.lineage());
            }
        }
        return ifAllFreed();
    }

    /** Returns false unless the root is a list that can do without its graphs. A parameter in it must stay one. */
    private boolean detachAllOf(Root root) {
        Optional<Node> list = Handle.ofRoot(root)
                .map(handle -> handle.edge().target)
                .filter(node -> root.listsTensors && detachable.computeIfAbsent(node, Fixer::isDetachable));
        if (list.isPresent() && statements.add(root.name + ".replaceAll(Tensor::detach)")) {
            for (Edge toArray : list.get().edges()) {
                cutEdges.add(toArray);
                toArray.target
                        .edges()
                        .forEach(edge -> Lineages.bufferOf(edge.target).ifPresent(kept::add));
            }
        }
        return list.isPresent();
    }

    private static boolean isDetachable(Node node) {
        return node.object instanceof ArrayList<?> list
                && list.getClass() == ArrayList.class
                && Stream.of(list.toArray())
                        .allMatch(item -> item instanceof Tensor tensor
                                && !Lineages.isClosed(tensor)
                                && !(tensor.isLeaf() && tensor.requiresGrad()));
    }

    /** Empty unless the group is gradients that nothing but their tensors and graphs hold. */
    private Optional<Fix> dropGradients() {
        if (holds.stream().anyMatch(hold -> hold.via() == Hold.Via.REFERENCE)
                || blocks.getFirst().userLocked()) {
            return Optional.empty();
        }
        for (Lineages.Owner owner : holders.lineages.keeping(blocks)) {
            owner.gradient().ifPresent(edge -> {
                cutEdges.add(edge);
                Handle.ofTensor(owner.route(), owner.tensor())
                        .ifPresent(handle -> statements.add(handle.code() + ".zeroGrad()"));
            });
        }
        if (statements.size() < cutEdges.size()) {
            statements.clear();
            advice.add("call zeroGrad() on these tensors, or on their optimizer");
        }
        return ifAllFreed();
    }

    private Optional<Fix> ifAllFreed() {
        Set<Long> left = stillReached();
        return blocks.stream().anyMatch(block -> left.contains(block.address()))
                ? Optional.empty()
                : Optional.of(finish(left));
    }

    private Fix copyViews() {
        Set<Tensor> unnamed = new HashSet<>();
        for (Hold hold : holds) {
            Tensor view = requireNonNull(hold.tensor());
            Optional<Handle> handle = Handle.ofTensor(hold.route(), view).filter(Handle::assignable);
            if (hold.root().kind == Root.Kind.FLEETING_RESULT) {
                drop(hold.root());
            } else if (handle.isEmpty()) {
                advice.add("store a copy() of the view instead");
                newBytes += unnamed.add(view) ? blockSize(holders, view) : 0;
            } else if (cutEdges.add(handle.get().edge())) {
                // A plain copy of a parameter would collect no gradient, and that of a result goes on from its graph.
                boolean parameter = view.isLeaf() && view.requiresGrad();
                statements.add(handle.get().code() + " = " + handle.get().code()
                        + (parameter ? ".detach().copy().requiresGrad_()" : ".copy()"));
                newBytes += blockSize(holders, view);
                Lineages.lineageOf(handle.get().edge().target)
                        .filter(_ -> !parameter)
                        .ifPresent(edge -> kept.add(edge.target));
            }
        }
        Set<Long> left = stillReached();
        if (!advice.isEmpty() || blocks.stream().anyMatch(block -> left.contains(block.address()))) {
            advice.add("store a copy() of the view instead");
            blocks.forEach(block -> left.remove(block.address()));
        }
        return finish(left);
    }

    private void drop(Root root) {
        cutRoots.add(root);
        switch (root.kind) {
            case VARIABLE, FLEETING_RESULT -> deleted.add(root.name);
            case WORKSPACE -> statements.add("emptyCache(" + holders.deviceAsCode() + ")");
            case THREAD -> advice.add("let " + root.name + " end");
            case STATIC, OTHER -> advice.add("make " + root.name + " let go");
        }
    }

    private boolean empty(Handle handle) {
        return empty(handle, true);
    }

    /** Returns false if there is no statement for it. */
    private boolean empty(Handle handle, boolean prefersClearing) {
        Node value = handle.edge().target;
        boolean clearable = value.object != null
                && CLEARABLE.contains(value.object.getClass())
                && (Collection.class.isAssignableFrom(handle.type()) || Map.class.isAssignableFrom(handle.type()));
        if (clearable && (prefersClearing || !handle.assignable())) {
            statements.add(handle.code() + ".clear()");
            value.edges().stream()
                    .filter(edge -> edge.field == null || !edge.field.getName().equals("comparator"))
                    .forEach(cutEdges::add);
            return true;
        } else if (handle.assignable()) {
            statements.add(handle.code() + " = null");
            cutEdges.add(handle.edge());
        }
        return handle.assignable();
    }

    private Set<Long> stillReached() {
        Set<String> released = new HashSet<>(holders.resultsSharingWith(deleted));
        Stream<Node> left = holders.graph.roots.stream()
                .filter(root -> !cutRoots.contains(root))
                // Running any Java releases the results.
                .filter(root -> root.kind != Root.Kind.FLEETING_RESULT
                        || (statements.isEmpty() && !released.contains(root.name)))
                .map(root -> root.node);
        return holders.graph.reachableFrom(Stream.concat(left, kept.stream()).toList(), cutEdges);
    }

    private Fix finish(Set<Long> left) {
        Set<Long> own = blocks.stream().map(BlockInfo::address).collect(toSet());
        List<BlockInfo> freed = holders.capture()
                .allocatedBlocks()
                .filter(block -> !left.contains(block.address()))
                .filter(block -> own.contains(block.address())
                        || (!block.userLocked() && !holders.holds(block).isEmpty()))
                .toList();
        List<String> results = holders.holds(freed)
                .map(Hold::root)
                .filter(root -> root.kind == Root.Kind.FLEETING_RESULT)
                .map(root -> root.name)
                .filter(name -> !statements.isEmpty() || !deleted.contains(name))
                .distinct()
                .toList();
        // Statements come first, since one may go through a variable that is deleted too.
        List<String> commands = new ArrayList<>(statements);
        List<String> names = deleted.stream()
                .filter(name -> statements.isEmpty() || !isFleeting(name))
                .toList();
        if (!names.isEmpty()) {
            commands.add("%del " + String.join(" ", names));
        }
        return new Fix(
                commands,
                List.copyOf(advice),
                freed.stream().mapToLong(BlockInfo::size).sum() - newBytes,
                results);
    }

    private boolean isFleeting(String name) {
        return cutRoots.stream().anyMatch(root -> root.kind == Root.Kind.FLEETING_RESULT && root.name.equals(name));
    }
}
