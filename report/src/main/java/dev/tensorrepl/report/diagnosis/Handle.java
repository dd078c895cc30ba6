package dev.tensorrepl.report.diagnosis;

import static java.util.Objects.requireNonNull;

import dev.tensorrepl.holders.Edge;
import dev.tensorrepl.holders.ObjectGraph;
import dev.tensorrepl.holders.Origin;
import dev.tensorrepl.holders.Root;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A place that a cell can name: a variable, a static field, or a field of either.
 *
 * @param edge the reference that is stored there
 */
record Handle(String code, Edge edge, DeclaredType type, boolean assignable) {
    static Optional<Handle> of(Root root, ObjectGraph graph) {
        Field field = root.field();
        if (field == null ? root.kind() != Root.Kind.VARIABLE : !isAccessible(field, graph)) {
            return Optional.empty();
        }
        return requireNonNull(graph.roots().get(root)).edges().stream()
                .findFirst()
                .map(edge ->
                        new Handle(root.name(), edge, DeclaredType.of(root.type()), field == null || !isFinal(field)));
    }

    Optional<Handle> field(@Nullable Field field, ObjectGraph graph) {
        if (field == null || !field.getDeclaringClass().isAssignableFrom(type.raw()) || !isAccessible(field, graph)) {
            return Optional.empty();
        }
        return edge.target.edges().stream()
                .filter(out -> field.equals(out.field))
                .findFirst()
                .map(out -> new Handle(access(code, field), out, type.of(field), !isFinal(field)));
    }

    boolean canBeEmptied() {
        return assignable || isClearable();
    }

    void empty(boolean prefersClearing, Outcome outcome) {
        if (isClearable() && (prefersClearing || !assignable)) {
            outcome.statements.add(code + ".clear()");
            outcome.cut.addAll(Container.contents(edge.target));
        } else {
            outcome.statements.add(code + " = null");
            outcome.cut.add(edge);
        }
    }

    private boolean isClearable() {
        return !Container.wrapsArray(edge.target.object)
                && Container.of(edge.target.object, type)
                        .filter(Container::isClearable)
                        .isPresent();
    }

    static String access(String owner, Field field) {
        return owner + "." + field.getName()
                + (field.getDeclaringClass().isRecord() && !Modifier.isStatic(field.getModifiers()) ? "()" : "");
    }

    /** A record's component is read by its accessor. */
    static boolean isAccessible(Field field, ObjectGraph graph) {
        Class<?> owner = field.getDeclaringClass();
        boolean component = owner.isRecord() && !Modifier.isStatic(field.getModifiers());
        return !field.isSynthetic()
                && isNameable(owner, graph)
                && (component || isVisible(field.getModifiers(), owner, graph));
    }

    static boolean isNameable(Class<?> type, ObjectGraph graph) {
        return !Origin.isJdk(type) && type.getCanonicalName() != null && isVisible(type.getModifiers(), type, graph);
    }

    static boolean isFinal(Field field) {
        return Modifier.isFinal(field.getModifiers());
    }

    private static boolean isVisible(int modifiers, Class<?> owner, ObjectGraph graph) {
        return graph.model().isInUsersPackage(owner) ? !Modifier.isPrivate(modifiers) : Modifier.isPublic(modifiers);
    }
}
