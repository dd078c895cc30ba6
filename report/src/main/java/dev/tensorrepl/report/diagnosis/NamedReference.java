package dev.tensorrepl.report.diagnosis;

import static java.util.Objects.requireNonNull;

import dev.tensorrepl.holders.Edge;
import dev.tensorrepl.holders.ObjectGraph;
import dev.tensorrepl.holders.ReferencePath;
import dev.tensorrepl.holders.Root;
import dev.tensorrepl.holders.heap.Heap;
import dev.tensorrepl.holders.heap.HeapClass;
import dev.tensorrepl.holders.heap.HeapField;
import java.lang.reflect.Modifier;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * A place that has a name: a variable, a static field, or a field of either.
 *
 * @param edge the reference that is stored there
 * @param accessible false where only the code of its own class can get at it, so that a fix is advice
 */
record NamedReference(String code, Edge edge, DeclaredType type, boolean assignable, boolean accessible) {
    static Optional<NamedReference> of(Root root, ObjectGraph graph) {
        HeapField field = root.field();
        boolean named = root.kind() == Root.Kind.NAMED;
        boolean accessible = field == null || isAccessible(field, graph);
        if (field == null ? root.kind() != Root.Kind.VARIABLE && !named : !accessible && !isAdvisable(field, graph)) {
            return Optional.empty();
        }
        return requireNonNull(graph.roots().get(root)).edges().stream()
                .findFirst()
                .map(edge -> new NamedReference(
                        root.name(),
                        edge,
                        DeclaredType.of(root.type()),
                        field == null ? !named : !field.isFinal(),
                        accessible));
    }

    /** Empty unless the whole path is fields. */
    static Optional<NamedReference> at(ReferencePath path, ObjectGraph graph) {
        return of(path.root(), graph)
                .flatMap(root -> root.along(path.pattern().leadingFields(), graph))
                .filter(reference -> reference.code.replace("()", "").equals(path.toString()));
    }

    /** The last that can be emptied among the first few of a chain of fields. */
    Optional<NamedReference> deepest(List<HeapField> chain, int depth, ObjectGraph graph) {
        return depth == 0 || chain.isEmpty()
                ? Optional.empty()
                : field(chain.getFirst(), graph)
                        .flatMap(next -> next.deepest(chain.subList(1, chain.size()), depth - 1, graph)
                                .or(() -> Optional.of(next).filter(each -> each.canBeEmptied(graph))));
    }

    private Optional<NamedReference> along(List<HeapField> chain, ObjectGraph graph) {
        return chain.isEmpty()
                ? Optional.of(this)
                : field(chain.getFirst(), graph).flatMap(next -> next.along(chain.subList(1, chain.size()), graph));
    }

    private Optional<NamedReference> field(HeapField field, ObjectGraph graph) {
        boolean direct = accessible && type.has(field) && isAccessible(field, graph);
        if (!direct && !isAdvisable(field, graph)) {
            return Optional.empty();
        }
        return edge.target.edges().stream()
                .filter(out -> field.equals(out.field))
                .findFirst()
                .map(out -> new NamedReference(access(code, field), out, type.of(field), !field.isFinal(), direct));
    }

    private static boolean isAdvisable(HeapField field, ObjectGraph graph) {
        return !field.isSynthetic() && graph.model().isEditable(field.owner);
    }

    boolean canBeEmptied(ObjectGraph graph) {
        return assignable || isClearable(graph);
    }

    void empty(boolean prefersClearing, FixSimulation simulation) {
        if (simulation.emptied.contains(edge.target) || simulation.cut.contains(edge)) {
            return;
        }
        if (isClearable(simulation.graph) && (prefersClearing || !assignable)) {
            (accessible ? simulation.statements : simulation.advice)
                    .add(
                            accessible
                                    ? code + ".clear()"
                                    : (simulation.graph.model().isOtherJvm() ? "clear or bound " : "clear ") + code);
            simulation.cut.addAll(Container.contents(edge.target));
            simulation.emptied.add(edge.target);
        } else {
            (accessible ? simulation.statements : simulation.advice)
                    .add(accessible ? code + " = null" : "set " + code + " to null");
            simulation.cut.add(edge);
        }
    }

    boolean isClearable(ObjectGraph graph) {
        if (graph.model().isOtherJvm() && edge.target.object != Heap.NULL) {
            // A dump has no types of fields, and advice needs none.
            HeapClass value = graph.classOf(edge.target);
            return (value.isA(Collection.class) || value.isA(Map.class))
                    && !value.name.matches("java\\.util\\..*(Immutable|Unmodifiable|Singleton|Arrays).*");
        }
        return graph.jdk().collections.wrappedArray(edge.target.object) == Heap.NULL
                && Container.of(edge.target.object, type, graph)
                        .filter(Container::isClearable)
                        .isPresent();
    }

    static String access(String owner, HeapField field) {
        return owner + "." + field.name + (isComponent(field) ? "()" : "");
    }

    private static boolean isComponent(HeapField field) {
        return field.owner.isA(Record.class) && !field.isStatic;
    }

    /** A record's component is read by its accessor. */
    static boolean isAccessible(HeapField field, ObjectGraph graph) {
        Class<?> owner = field.owner.declaration;
        return owner != null
                && !field.isSynthetic()
                && isNameable(owner, graph)
                && (isComponent(field) || isVisible(field.modifiers, owner, graph));
    }

    static boolean isNameable(Class<?> type, ObjectGraph graph) {
        return !HeapClass.isJdk(type) && type.getCanonicalName() != null && isVisible(type.getModifiers(), type, graph);
    }

    private static boolean isVisible(int modifiers, Class<?> owner, ObjectGraph graph) {
        return graph.model().isInUsersPackage(owner) ? !Modifier.isPrivate(modifiers) : Modifier.isPublic(modifiers);
    }
}
