package dev.tensorrepl.holders.offheap;

import static java.util.Comparator.comparing;
import static java.util.stream.Collectors.toSet;

import dev.tensorrepl.holders.heap.HeapClass;
import dev.tensorrepl.holders.heap.HeapField;
import java.lang.foreign.Arena;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * How the objects of a class give native memory back, as far as its declaration shows. None of its code runs.
 *
 * @param api a public type that has the method
 * @param method the public method that frees the memory, or nothing if only the collector does
 * @param collected whether a finalizer or a cleaner frees it too
 */
public record OwnerClass(Class<?> api, String method, boolean collected) {

    static final String ZIP = "java.util.zip";

    /** The usual names, the likeliest first. */
    private static final List<String> METHODS =
            List.of("close", "release", "dispose", "destroy", "delete", "free", "end");

    /** The names of the fields in which libraries keep a pointer. */
    private static final Pattern POINTER =
            Pattern.compile("(?i).*(handle|ptr|pointer|addr(ess)?|peer|native(obj|ref|instance)?)_?");

    private static final ClassValue<Optional<OwnerClass>> KNOWN = new ClassValue<>() {
        @Override
        protected Optional<OwnerClass> computeValue(Class<?> type) {
            try {
                return read(type);
            } catch (LinkageError missingType) {
                // Reflection lists no method when one of them mentions a class that is missing.
                return AutoCloseable.class.isAssignableFrom(type)
                        ? Optional.of(new OwnerClass(AutoCloseable.class, "close", false))
                        : Optional.empty();
            }
        }
    };

    /** Empty for a class whose objects nothing can free. */
    public static Optional<OwnerClass> of(Class<?> type) {
        boolean jdk = HeapClass.isJdk(type);
        // What else the JDK can close is files and sockets.
        return type.isArray()
                        || type.isHidden()
                        || (jdk && !type.getPackageName().equals(ZIP) && !Arena.class.isAssignableFrom(type))
                ? Optional.empty()
                : KNOWN.get(type);
    }

    /** A dump records no methods, so there the name of a field has to tell, and the method that frees is not known. */
    static Optional<OwnerClass> ofUndeclared(HeapClass type) {
        return Optional.of(new OwnerClass(Object.class, "close", false))
                .filter(_ -> !type.isJdk
                        && !type.isHidden()
                        && type.instanceFields()
                                .anyMatch(field -> !field.owner.isJdk
                                        && (field.type == long.class
                                                ? isNamedAsPointer(field)
                                                : !field.isPrimitive && field.name.equals("handle"))));
    }

    static boolean isNamedAsPointer(HeapField field) {
        return POINTER.matcher(field.name).matches();
    }

    /** The first two parts of a class's package, such as {@code ai.djl}, which tell one library from another. */
    public static String libraryOf(String className) {
        int end = className.indexOf('.', className.indexOf('.') + 1);
        return className.startsWith(ZIP + ".") ? ZIP : className.substring(0, Math.max(0, end));
    }

    private static Optional<OwnerClass> read(Class<?> type) {
        Set<String> names = Stream.of(type.getMethods())
                .filter(method -> method.getParameterCount() == 0 && !Modifier.isStatic(method.getModifiers()))
                .map(Method::getName)
                .collect(toSet());
        // A Deflater has close() only since Java 25, and people know it by end().
        String method = HeapClass.isJdk(type) && names.contains("end")
                ? "end"
                : METHODS.stream().filter(names::contains).findFirst().orElse("");
        boolean collected = HeapClass.isJdk(type);
        for (Class<?> each = type; each != null && !HeapClass.isJdk(each); each = each.getSuperclass()) {
            collected |= Stream.of(each.getDeclaredMethods())
                            .anyMatch(declared -> declared.getName().equals("finalize"))
                    || Stream.of(each.getDeclaredFields())
                            .anyMatch(field -> field.getType().getSimpleName().equals("Cleanable"));
        }
        Class<?> api = supertypes(type)
                .filter(each -> Modifier.isPublic(each.getModifiers())
                        && each.getModule().isExported(each.getPackageName())
                        && each.getCanonicalName() != null)
                .filter(each -> method.isEmpty()
                        || Stream.of(each.getMethods())
                                .anyMatch(declared -> declared.getName().equals(method)))
                .min(comparing(HeapClass::isJdk))
                .orElse(null);
        return api == null || (method.isEmpty() && !collected)
                ? Optional.empty()
                : Optional.of(new OwnerClass(api, method, collected));
    }

    private static Stream<Class<?>> supertypes(Class<?> type) {
        Stream<Class<?>> direct =
                Stream.concat(Stream.of(type.getInterfaces()), Stream.<Class<?>>ofNullable(type.getSuperclass()));
        return Stream.concat(Stream.of(type), direct.flatMap(OwnerClass::supertypes));
    }
}
