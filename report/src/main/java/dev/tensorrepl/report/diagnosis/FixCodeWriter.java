package dev.tensorrepl.report.diagnosis;

import static java.util.Comparator.comparing;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.tensorrepl.common.RawFields;
import dev.tensorrepl.holders.Edge;
import dev.tensorrepl.holders.Node;
import dev.tensorrepl.holders.ObjectGraph;
import dev.tensorrepl.holders.Origin;
import dev.tensorrepl.holders.Root;
import dev.tensorrepl.holders.offheap.NativeHandle;
import dev.tensorrepl.report.TensorInfo;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Collections;
import java.util.ConcurrentModificationException;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Writes the statements that apply a remedy to the tensors or other handles that keep some memory, wherever a cell can get at them:
 * in variables, fields, records, arrays and collections. It follows the objects themselves, so it knows all that each
 * expression will stand for, and notes in a {@link FixSimulation} what the statements would do.
 */
final class FixCodeWriter {
    private static final int MAX_DEPTH = 6;

    /**
     * What to do with the values of an expression.
     *
     * @param statements change the values in place, which has been noted
     * @param newValue an expression to store in their stead, if there is one
     * @param replace notes that one value is replaced by that
     */
    private record Plan(List<String> statements, @Nullable String newValue, Consumer<@Nullable Object> replace) {}

    private final Remedy remedy;
    private final FixSimulation simulation;
    private final ObjectGraph graph;
    private final Predicate<Node> upstream;
    private final Set<Node> visited = new HashSet<>();

    /** The containers that the statement being written loops over, which it must not change meanwhile. */
    private final Set<Node> iterated = new HashSet<>();

    private final Plan nothing = new Plan(List.of(), null, this::keep);
    private String rootName = "";

    FixCodeWriter(Remedy remedy, Set<Long> serials, FixSimulation simulation) {
        this.remedy = remedy;
        this.simulation = simulation;
        this.graph = simulation.graph;
        this.upstream = graph.upstream(serials);
    }

    void rewrite(List<Root> roots) {
        // One call on a model or an optimizer stands for many.
        List<NamedReference> handles = roots.stream()
                .flatMap(root -> NamedReference.of(root, graph).stream())
                .filter(NamedReference::accessible)
                .sorted(comparing((NamedReference handle) ->
                                ownZeroGrad(handle.type().raw()).isEmpty())
                        .thenComparing(handle -> !Models.isLayer(handle.type().raw())))
                .toList();
        try {
            for (NamedReference handle : handles) {
                rootName = handle.code();
                Object value = handle.edge().target.object;
                Plan plan = plan(handle.code(), handle.type(), Collections.singletonList(value), 0);
                simulation.statements.addAll(plan.statements());
                if (plan.newValue() != null && handle.assignable()) {
                    simulation.statements.add(handle.code() + " = " + plan.newValue());
                    simulation.cut.add(handle.edge());
                    plan.replace().accept(value);
                }
            }
        } catch (ConcurrentModificationException | ArrayIndexOutOfBoundsException e) {
            // Another thread is changing a collection, so no statement is sure to work.
            simulation.cut.clear();
        }
    }

    private Plan plan(String code, DeclaredType type, List<@Nullable Object> values, int depth) {
        Object first = values.stream().filter(this::matters).findFirst().orElse(null);
        if (first == null
                || depth > MAX_DEPTH
                || nodesOf(values).stream().anyMatch(node -> node.isAbridged() && upstream.test(node))) {
            return nothing;
        }
        Optional<Container> container = Container.of(first, type);
        if (container.isPresent()) {
            boolean alike =
                    values.stream().allMatch(value -> Container.of(value, type).equals(container));
            if (!alike || values.stream().map(graph::nodeOf).anyMatch(iterated::contains)) {
                return nothing;
            }
            List<Node> nodes = nodesOf(values);
            iterated.addAll(nodes);
            Plan plan = elements(container.get(), code, type, present(values), depth);
            nodes.forEach(iterated::remove);
            return plan;
        }
        Class<?> kind = requireNonNull(graph.nodeOf(first)).summary() instanceof NativeHandle handle
                ? handle.api()
                : nameable(first.getClass());
        if (kind == null) {
            return nothing;
        }
        boolean certain = kind.isAssignableFrom(type.raw()) && values.stream().allMatch(kind::isInstance);
        return certain ? instances(code, type, present(values), depth) : tested(kind, code, type, values, depth);
    }

    private @Nullable Class<?> nameable(@Nullable Class<?> type) {
        return type == null || NamedReference.isNameable(type, graph) ? type : nameable(type.getSuperclass());
    }

    /** Plans behind an {@code instanceof}, since only some of the values are of the class. */
    private Plan tested(Class<?> kind, String code, DeclaredType type, List<@Nullable Object> values, int depth) {
        String name = parameter(depth);
        String test = code + " instanceof " + nameOf(kind) + " " + name;
        Plan some = instances(
                name,
                DeclaredType.of(kind),
                present(values).stream().filter(kind::isInstance).toList(),
                depth + 1);
        Plan rest = plan(
                code,
                type,
                values.stream().filter(value -> !kind.isInstance(value)).toList(),
                depth + 2);
        List<String> statements = new ArrayList<>(rest.statements());
        if (!some.statements().isEmpty()) {
            statements.addFirst("if (" + test + ") " + block(some.statements()));
        }
        if (some.newValue() == null) {
            return new Plan(statements, null, this::keep);
        }
        return new Plan(
                statements,
                test + " ? " + some.newValue() + " : " + code,
                value -> (kind.isInstance(value) ? some : nothing).replace().accept(value));
    }

    private Plan instances(String code, DeclaredType type, List<Object> values, int depth) {
        List<Node> nodes = nodesOf(values);
        if (nodes.stream().anyMatch(node -> node.summary() instanceof TensorInfo)) {
            return tensors(code, nodes);
        } else if (nodes.stream().anyMatch(node -> node.summary() instanceof NativeHandle)) {
            return natives(code, values, nodes);
        }
        visited.addAll(nodes);
        Optional<Class<?>> optimizer = ownZeroGrad(type.raw());
        if (optimizer.isPresent()) {
            int cuts = simulation.cut.size();
            Set<Node> seen = new HashSet<>();
            nodes.forEach(node -> zeroGradsOf(node, optimizer.get(), seen));
            return simulation.cut.size() == cuts ? nothing : new Plan(List.of(code + ".zeroGrad()"), null, this::keep);
        }
        return type.raw().isRecord() ? components(code, type, values, depth) : fields(code, type, values, depth);
    }

    private Plan tensors(String code, List<Node> tensors) {
        if (remedy == Remedy.ZERO_GRAD) {
            tensors.forEach(tensor -> remedy.simulate(tensor, simulation));
            return new Plan(List.of(code + ".zeroGrad()"), null, this::keep);
        }
        // What shares the expression with the wanted tensors must come to no harm: a parameter has to stay one.
        long largest = tensors.stream()
                .filter(this::isWanted)
                .mapToLong(node -> info(node).bytes)
                .max()
                .orElse(0);
        Predicate<TensorInfo> spared = remedy == Remedy.COPY
                ? tensor -> tensor.bytes > largest
                : tensor -> tensor.role != TensorInfo.Role.COMPUTED;
        List<TensorInfo> changed = tensors.stream()
                .map(FixCodeWriter::info)
                .filter(spared.negate())
                .toList();
        long parameters = changed.stream()
                .filter(tensor -> tensor.role == TensorInfo.Role.PARAMETER)
                .count();
        if (changed.stream().anyMatch(tensor -> tensor.closed) || (parameters > 0 && parameters < changed.size())) {
            return nothing;
        }
        String call = code
                + (remedy == Remedy.DETACH
                        ? ".detach()"
                        : parameters > 0 ? ".detach().copy().requiresGrad_()" : ".copy()");
        String guard = code
                + (remedy == Remedy.COPY
                        ? ".nbytes() > " + largest + (largest > Integer.MAX_VALUE ? "L" : "")
                        : ".isLeaf()");
        return new Plan(
                List.of(), changed.size() == tensors.size() ? call : guard + " ? " + code + " : " + call, value -> {
                    Node node = graph.nodeOf(value);
                    if (node == null || spared.test(info(node))) {
                        keep(value);
                    } else {
                        remedy.simulate(node, simulation);
                    }
                });
    }

    private Plan natives(String code, List<Object> values, List<Node> nodes) {
        if (remedy == Remedy.CLOSE) {
            return NativeCalls.close(code, nodes, values.size(), simulation)
                    .map(statement -> new Plan(List.of(statement), null, this::keep))
                    .orElse(nothing);
        } else if (!values.stream().allMatch(this::matters)) {
            return nothing;
        }
        return new Plan(
                List.of(),
                NativeCalls.copy(code),
                value -> simulation.newBytes += ((ByteBuffer) requireNonNull(value)).capacity());
    }

    private Plan elements(Container kind, String code, DeclaredType type, List<Object> containers, int depth) {
        visited.addAll(nodesOf(containers));
        String name = parameter(depth);
        List<@Nullable Object> all = new ArrayList<>();
        containers.forEach(container -> all.addAll(Container.elements(container)));
        Plan each = plan(kind.element(name), type.element(), all, depth + 1);
        List<String> statements = new ArrayList<>();
        if (!each.statements().isEmpty()) {
            statements.add(shorten(kind.visit(code, name, block(each.statements()))));
        }
        if (each.newValue() == null || !type.element().exact()) {
            return new Plan(statements, null, this::keep);
        }
        String replaced = shorten(kind.replace(code, name, each.newValue()));
        Consumer<@Nullable Object> refill = container -> {
            Container.elements(requireNonNull(container)).forEach(each.replace());
            if (container instanceof Map<?, ?> map) {
                Stream.of(map.keySet().toArray()).forEach(this::keep);
            }
        };
        if (!kind.isMutable()) {
            return new Plan(statements, replaced, refill);
        }
        statements.add(replaced);
        for (Object container : containers) {
            Node node = graph.nodeOf(Container.wrapsArray(container) ? RawFields.read(container, "a") : container);
            if (node != null && simulation.cut.addAll(Container.contents(node))) {
                refill.accept(container);
            }
        }
        return new Plan(statements, null, this::keep);
    }

    private Plan fields(String code, DeclaredType type, List<Object> owners, int depth) {
        List<String> statements = new ArrayList<>();
        Set<String> names = new HashSet<>();
        for (Class<?> owner = type.raw(); owner != null; owner = owner.getSuperclass()) {
            for (RawFields.Ref ref : RawFields.declaredBy(owner, false)) {
                Field field = ref.field();
                // A field that another hides cannot be named.
                if (!names.add(field.getName()) || !NamedReference.isAccessible(field, graph)) {
                    continue;
                }
                String access = NamedReference.access(code, field);
                Plan plan = plan(
                        access,
                        type.of(field),
                        owners.stream().<@Nullable Object>map(ref::get).toList(),
                        depth + 1);
                statements.addAll(plan.statements());
                if (plan.newValue() != null
                        && !NamedReference.isFinal(field)
                        && type.of(field).exact()) {
                    statements.add(access + " = " + plan.newValue());
                    owners.stream()
                            .flatMap(each -> Stream.ofNullable(graph.nodeOf(each)))
                            .flatMap(node -> node.edges().stream())
                            .filter(edge -> field.equals(edge.field) && simulation.cut.add(edge))
                            .forEach(edge -> plan.replace().accept(edge.target.object));
                }
            }
        }
        return new Plan(statements, null, this::keep);
    }

    private Plan components(String code, DeclaredType type, List<Object> records, int depth) {
        Map<String, Plan> plans = new LinkedHashMap<>();
        for (Field field : type.raw().getDeclaredFields()) {
            if (!Modifier.isStatic(field.getModifiers())) {
                String name = field.getName();
                List<@Nullable Object> values = records.stream()
                        .<@Nullable Object>map(each -> RawFields.read(each, name))
                        .toList();
                plans.put(name, plan(NamedReference.access(code, field), type.of(field), values, depth + 1));
            }
        }
        List<String> statements = plans.values().stream()
                .flatMap(plan -> plan.statements().stream())
                .toList();
        if (plans.values().stream().allMatch(plan -> plan.newValue() == null)) {
            return new Plan(statements, null, this::keep);
        }
        String arguments = plans.entrySet().stream()
                .map(part -> Objects.requireNonNullElse(part.getValue().newValue(), code + "." + part.getKey() + "()"))
                .collect(joining(", "));
        String diamond = type.raw().getTypeParameters().length > 0 ? "<>" : "";
        return new Plan(
                statements,
                "new " + nameOf(type.raw()) + diamond + "(" + arguments + ")",
                value -> plans.forEach(
                        (name, plan) -> plan.replace().accept(RawFields.read(requireNonNull(value), name))));
    }

    /** The library's class that gives a type a {@code zeroGrad()} for all the parameters that it keeps. */
    private Optional<Class<?>> ownZeroGrad(Class<?> type) {
        return Stream.of(type.getMethods())
                .filter(method -> remedy == Remedy.ZERO_GRAD && method.getName().equals("zeroGrad"))
                .<Class<?>>map(Method::getDeclaringClass)
                .filter(owner -> graph.model().originOf(owner) == Origin.LIBRARY)
                .findFirst();
    }

    private void zeroGradsOf(Node node, Class<?> library, Set<Node> seen) {
        if (node.summary() instanceof TensorInfo) {
            remedy.simulate(node, simulation);
            return;
        }
        for (Edge edge : node.edges()) {
            Field field = edge.field;
            // A model finds its parameters in its subclasses' fields too.
            boolean follows = field == null
                    || field.getDeclaringClass() == library
                    || Origin.isJdk(field.getDeclaringClass())
                    || (Models.isLayer(library) && !Modifier.isTransient(field.getModifiers()));
            if (follows && seen.add(edge.target)) {
                zeroGradsOf(edge.target, library, seen);
            }
        }
    }

    /** Whether a value is a tensor that needs the remedy, or may lead to one that has not had it. */
    private boolean matters(@Nullable Object value) {
        Node node = graph.nodeOf(value);
        if (node == null || !upstream.test(node)) {
            return false;
        } else if (node.summary() instanceof NativeHandle handle) {
            return remedy == Remedy.CLOSE
                    ? !handle.call().isEmpty() && !simulation.closed.contains(node)
                    : remedy == Remedy.COPY && value instanceof ByteBuffer;
        }
        return node.summary() instanceof TensorInfo
                ? isWanted(node)
                : value instanceof Record || !visited.contains(node);
    }

    private boolean isWanted(Node tensor) {
        return remedy.severs(tensor)
                .map(edge -> edge.target)
                .filter(next ->
                        upstream.test(next) && (next.targetId != 0 || !simulation.cut.containsAll(next.edges())))
                .isPresent();
    }

    private List<Node> nodesOf(List<? extends @Nullable Object> values) {
        return values.stream()
                .flatMap(value -> Stream.ofNullable(graph.nodeOf(value)))
                .toList();
    }

    private void keep(@Nullable Object value) {
        simulation.keep(graph.nodeOf(value));
    }

    private String nameOf(Class<?> type) {
        return graph.model().nameOf(type).replace('$', '.');
    }

    private String parameter(int depth) {
        String name = depth == 0 ? "t" : "t" + depth;
        return name.equals(rootName) ? name + "_" : name;
    }

    private static TensorInfo info(Node tensor) {
        return (TensorInfo) requireNonNull(tensor.summary());
    }

    private static List<Object> present(List<@Nullable Object> values) {
        return values.stream().flatMap(Stream::ofNullable).toList();
    }

    private static String block(List<String> statements) {
        boolean simple = statements.size() == 1 && !statements.getFirst().matches("(if|while) \\(.*");
        return simple ? statements.getFirst() : "{ " + String.join("; ", statements) + "; }";
    }

    private static String shorten(String code) {
        return code.replaceAll("\\((t\\w*) -> \\1\\.(copy|detach)\\(\\)\\)", "(Tensor::$2)");
    }
}
