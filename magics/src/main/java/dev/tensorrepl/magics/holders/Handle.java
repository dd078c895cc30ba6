package dev.tensorrepl.magics.holders;

import dev.tensorrepl.session.Wrappers;
import dev.tensorrepl.tensor.Tensor;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.Optional;

/** A place that a cell can name: a variable, a static field, or a field of either. */
record Handle(String code, Edge edge, Class<?> type, boolean assignable) {
    /** The place of a tensor at the end of a route. */
    static Optional<Handle> ofTensor(Route route, Tensor tensor) {
        return (route.length == 0 ? ofRoot(route.shape.root) : ofField(route.shape))
                .filter(found -> found.type() == Tensor.class && tensor.equals(found.edge().target.object));
    }

    static Optional<Handle> ofRoot(Root root) {
        Field field = root.field;
        if (root.node.firstOut == null || (field == null ? root.kind != Root.Kind.VARIABLE : !isAccessible(field))) {
            return Optional.empty();
        }
        return Optional.of(
                new Handle(root.name, root.node.firstOut, root.declaredType, field == null || !isFinal(field)));
    }

    static Optional<Handle> ofField(Shape shape) {
        Field field = shape.firstField();
        if (field == null
                || field.isSynthetic()
                || !field.getDeclaringClass().isAssignableFrom(shape.root.declaredType)) {
            return Optional.empty();
        }
        boolean component = field.getDeclaringClass().isRecord();
        if (!(component ? Wrappers.isInCell(field.getDeclaringClass()) : isAccessible(field))) {
            return Optional.empty();
        }
        return ofRoot(shape.root)
                .flatMap(owner -> owner.edge().target.edges().stream()
                        .filter(edge -> field.equals(edge.field))
                        .findFirst()
                        .map(edge -> new Handle(
                                owner.code() + "." + field.getName() + (component ? "()" : ""),
                                edge,
                                field.getType(),
                                !isFinal(field))));
    }

    private static boolean isAccessible(Field field) {
        Class<?> owner = field.getDeclaringClass();
        int modifiers = field.getModifiers();
        return !Graph.isJdk(owner)
                && owner.getCanonicalName() != null
                && (Wrappers.isInCell(owner)
                        ? !Modifier.isPrivate(modifiers | owner.getModifiers())
                        : Modifier.isPublic(modifiers & owner.getModifiers()));
    }

    private static boolean isFinal(Field field) {
        return Modifier.isFinal(field.getModifiers());
    }
}
