package dev.tensorrepl.report.diagnosis;

import dev.tensorrepl.holders.heap.HeapField;
import java.lang.reflect.GenericArrayType;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.Type;
import java.util.List;
import java.util.stream.Stream;

/**
 * The type that the compiler would give an expression.
 *
 * @param arguments its type arguments, or an array's component
 * @param exact false for a wildcard or an unknown type variable, into which nothing can be stored
 */
record DeclaredType(Class<?> raw, List<DeclaredType> arguments, boolean exact) {
    private static final DeclaredType UNKNOWN = new DeclaredType(Object.class, List.of(), false);

    static DeclaredType of(Type type) {
        return UNKNOWN.resolve(type);
    }

    DeclaredType of(HeapField field) {
        return resolve(field.genericType());
    }

    /** Returns whether this type declares or inherits a field. */
    boolean has(HeapField field) {
        return field.owner.declaration != null && field.owner.declaration.isAssignableFrom(raw);
    }

    /** Returns the type of the elements of a collection or an array, or of a map's values. */
    DeclaredType element() {
        return arguments.isEmpty() ? UNKNOWN : arguments.getLast();
    }

    private DeclaredType resolve(Type type) {
        return switch (type) {
            case Class<?> plain ->
                new DeclaredType(plain, plain.isArray() ? List.of(of(plain.componentType())) : List.of(), true);
            case ParameterizedType generic ->
                new DeclaredType(
                        (Class<?>) generic.getRawType(),
                        Stream.of(generic.getActualTypeArguments())
                                .map(this::resolve)
                                .toList(),
                        true);
            case GenericArrayType array -> {
                DeclaredType component = resolve(array.getGenericComponentType());
                yield new DeclaredType(component.raw.arrayType(), List.of(component), component.exact);
            }
            default -> {
                int position = List.<Type>of(raw.getTypeParameters()).indexOf(type);
                yield position < 0 || arguments.isEmpty() ? UNKNOWN : arguments.get(position);
            }
        };
    }
}
