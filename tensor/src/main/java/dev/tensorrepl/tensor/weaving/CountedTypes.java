package dev.tensorrepl.tensor.weaving;

import static dev.tensorrepl.tensor.weaving.BorrowingMethods.TENSOR;
import static java.util.Objects.requireNonNullElse;

import java.io.IOException;
import java.io.InputStream;
import java.lang.classfile.Attributes;
import java.lang.classfile.ClassFile;
import java.lang.classfile.ClassModel;
import java.lang.classfile.attribute.RecordComponentInfo;
import java.lang.constant.ClassDesc;
import java.lang.ref.WeakReference;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.concurrent.ConcurrentHashMap;

/**
 * The types whose values woven code counts, as one class loader names them: tensors, and the arrays and records that lead
 * to one. A record that leads to itself is left out, since counts cannot free a cycle.
 */
public final class CountedTypes {
    /** How the classes of cells are named. They are in no file. */
    static final String CELLS = "REPL/";

    private static final Map<ClassLoader, CountedTypes> BY_LOADER = Collections.synchronizedMap(new WeakHashMap<>());

    private final WeakReference<ClassLoader> loader;

    /** The types of each record's components, by internal name. Another class has none. */
    private final Map<String, List<ClassDesc>> components = new ConcurrentHashMap<>();

    private CountedTypes(ClassLoader loader) {
        this.loader = new WeakReference<>(loader);
    }

    public static CountedTypes of(ClassLoader loader) {
        return BY_LOADER.computeIfAbsent(loader, CountedTypes::new);
    }

    /** Whether a descriptor, or the text of a class file, may name the type of a counted field. Only such types can be told with no file. */
    static boolean mayNameField(String text) {
        return BorrowingMethods.mentionsLibrary(text) || text.contains(CELLS);
    }

    /** Call this for a class of a cell before any class that names it is woven. */
    public void declare(byte[] classFile) {
        ClassModel model = ClassFile.of().parse(classFile);
        if (model.findAttribute(Attributes.record()).isPresent()) {
            components.putIfAbsent(model.thisClass().asInternalName(), componentsOf(model));
        }
    }

    public boolean isCounted(ClassDesc type) {
        Set<ClassDesc> reached = new HashSet<>();
        return isFinite(type, new HashSet<>(), reached) && reached.contains(TENSOR);
    }

    /** Whether the text of a class file names a counted record. */
    boolean isNamedIn(String text) {
        return components.entrySet().stream()
                .anyMatch(type -> !type.getValue().isEmpty()
                        && text.contains(type.getKey())
                        && isCounted(ClassDesc.ofInternalName(type.getKey())));
    }

    private boolean isFinite(ClassDesc type, Set<ClassDesc> above, Set<ClassDesc> reached) {
        if (type.isArray()) {
            return isFinite(type.componentType(), above, reached);
        } else if (type.isPrimitive() || !reached.add(type)) {
            return !above.contains(type);
        }
        above.add(type);
        boolean finite = componentsOf(type).stream().allMatch(component -> isFinite(component, above, reached));
        above.remove(type);
        return finite;
    }

    private List<ClassDesc> componentsOf(ClassDesc type) {
        String name =
                type.descriptorString().substring(1, type.descriptorString().length() - 1);
        List<ClassDesc> known = components.get(name);
        if (known != null || name.startsWith("java/") || name.startsWith(CELLS) || type.equals(TENSOR)) {
            return requireNonNullElse(known, List.of());
        }
        List<ClassDesc> read = read(name);
        return requireNonNullElse(components.putIfAbsent(name, read), read);
    }

    /** Reads the file, since loading a class while another is being defined could deadlock. */
    private List<ClassDesc> read(String name) {
        ClassLoader from = BorrowingMethods.isLibrary(name) ? CountedTypes.class.getClassLoader() : loader.get();
        try (InputStream file = from == null ? null : from.getResourceAsStream(name + ".class")) {
            return file == null ? List.of() : componentsOf(ClassFile.of().parse(file.readAllBytes()));
        } catch (IOException | IllegalArgumentException unreadable) {
            return List.of();
        }
    }

    private static List<ClassDesc> componentsOf(ClassModel model) {
        return model.findAttribute(Attributes.record()).stream()
                .flatMap(record -> record.components().stream())
                .map(RecordComponentInfo::descriptorSymbol)
                .toList();
    }
}
