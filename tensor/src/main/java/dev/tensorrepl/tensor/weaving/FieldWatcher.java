package dev.tensorrepl.tensor.weaving;

import static java.lang.constant.ConstantDescs.CD_Class;
import static java.lang.constant.ConstantDescs.CD_Object;
import static java.lang.constant.ConstantDescs.CD_String;
import static java.lang.constant.ConstantDescs.CD_byte;
import static java.lang.constant.ConstantDescs.CD_void;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.Objects.requireNonNull;

import dev.tensorrepl.tensor.counting.CountedFields;
import java.io.IOException;
import java.io.InputStream;
import java.lang.classfile.ClassFile;
import java.lang.classfile.ClassModel;
import java.lang.classfile.ClassTransform;
import java.lang.classfile.CodeBuilder;
import java.lang.classfile.CodeModel;
import java.lang.classfile.MethodModel;
import java.lang.classfile.constantpool.FieldRefEntry;
import java.lang.classfile.constantpool.PoolEntry;
import java.lang.constant.ClassDesc;
import java.lang.constant.MethodTypeDesc;
import java.lang.instrument.ClassDefinition;
import java.lang.instrument.Instrumentation;
import java.lang.instrument.UnmodifiableClassException;
import java.lang.invoke.MethodHandles;
import java.lang.reflect.AccessFlag;
import java.lang.reflect.Field;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicReferenceFieldUpdater;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Tells {@link CountedFields} of each field that code which does not count can get at: a class that was not woven, or any
 * code by way of reflection. For that it adds a call to the few public methods of the JDK that give access to a field.
 */
public final class FieldWatcher {
    /** The JDK's code can call only its own module. This package has no private member that opening it would give away. */
    private static final ClassDesc LISTENER = ClassDesc.of("java.util.function.TensorFieldListener");

    private static final ClassDesc CONSUMER = ClassDesc.of(BiConsumer.class.getName());
    private static final List<ClassDesc> SUBJECTS =
            List.of(CD_String, ClassDesc.of(Field.class.getName()), CD_byte.arrayType());

    private static final Map<String, String> METHODS = Map.of(
            Field.class.getName(),
            "get|set",
            MethodHandles.Lookup.class.getName(),
            "(find|findStatic|unreflect)(Getter|Setter|VarHandle)|defineHiddenClass.*",
            AtomicReferenceFieldUpdater.class.getName(),
            "newUpdater",
            "sun.misc.Unsafe",
            "(object|static)FieldOffset");

    private static boolean started;

    private FieldWatcher() {}

    /** Call this before a class with a counted field is defined. If it fails, no field is counted. */
    public static synchronized void start(Instrumentation agent) {
        if (started || !agent.isRedefineClassesSupported()) {
            return;
        }
        started = true;
        try {
            Set<Module> ours = Set.of(FieldWatcher.class.getModule());
            agent.redefineModule(
                    Object.class.getModule(),
                    Set.of(),
                    Map.of(),
                    Map.of(LISTENER.packageName(), ours),
                    Set.of(),
                    Map.of());
            Class<?> listener = MethodHandles.privateLookupIn(BiConsumer.class, MethodHandles.lookup())
                    .defineClass(ClassFile.of()
                            .build(
                                    LISTENER,
                                    type -> type.withField(
                                            "value",
                                            CONSUMER,
                                            ClassFile.ACC_PUBLIC | ClassFile.ACC_STATIC | ClassFile.ACC_VOLATILE)));
            BiConsumer<Object, @Nullable Class<?>> tell = FieldWatcher::accessed;
            listener.getField("value").set(null, tell);
            List<ClassDefinition> definitions = new ArrayList<>();
            for (String name : METHODS.keySet()) {
                // A trimmed runtime may lack sun.misc.
                if (ClassLoader.getSystemResource(name.replace('.', '/') + ".class") != null) {
                    definitions.add(withCalls(Class.forName(name, false, null)));
                }
            }
            agent.redefineClasses(definitions.toArray(ClassDefinition[]::new));
            CountedFields.setWatched();
        } catch (ReflectiveOperationException | IOException | UnmodifiableClassException | LinkageError refused) {
            // Tensors in fields then wait for the collector.
        }
    }

    /** Exposes the fields that a class which was not woven has or uses. */
    static void exposeAll(byte[] classFile) {
        if (CountedTypes.mayNameField(new String(classFile, ISO_8859_1))) {
            ClassModel model = ClassFile.of().parse(classFile);
            model.fields()
                    .forEach(field -> expose(
                            field.fieldName().stringValue(), field.fieldType().stringValue()));
            for (PoolEntry entry : model.constantPool()) {
                if (entry instanceof FieldRefEntry field) {
                    expose(field);
                }
            }
        }
    }

    static void expose(FieldRefEntry field) {
        expose(field.name().stringValue(), field.type().stringValue());
    }

    private static void expose(String name, String descriptor) {
        if (CountedTypes.mayNameField(descriptor)) {
            CountedFields.expose(name, descriptor);
        }
    }

    /** A switch over patterns would define a hidden class, and so call this while it is being linked. */
    private static void accessed(@Nullable Object subject, @Nullable Class<?> type) {
        // A record's fields can be read only once it has escaped.
        if (subject instanceof Field field && !field.getDeclaringClass().isRecord()) {
            accessed(field.getName(), field.getType());
        } else if (subject instanceof String name && type != null && type.getClassLoader() != null) {
            expose(name, type.descriptorString());
        } else if (subject instanceof byte[] hiddenClass) {
            try {
                exposeAll(hiddenClass);
            } catch (IllegalArgumentException malformed) {
                // The JVM is about to refuse it, with its own error.
            }
        }
    }

    private static ClassDefinition withCalls(Class<?> type) throws IOException {
        try (InputStream file = type.getResourceAsStream("/" + type.getName().replace('.', '/') + ".class")) {
            ClassModel model = ClassFile.of().parse(requireNonNull(file).readAllBytes());
            return new ClassDefinition(
                    type,
                    ClassFile.of()
                            .transformClass(
                                    model,
                                    ClassTransform.transformingMethods(
                                            method -> method.flags().has(AccessFlag.PUBLIC)
                                                    && method.methodName()
                                                            .stringValue()
                                                            .matches(METHODS.get(type.getName())),
                                            (method, element) -> {
                                                if (element instanceof CodeModel code) {
                                                    method.withCode(out -> {
                                                        tell(code.parent().orElseThrow(), out);
                                                        code.forEach(out);
                                                    });
                                                } else {
                                                    method.with(element);
                                                }
                                            })));
        }
    }

    /** Passes the parameter that names the field, or else the receiver, and the last class among the parameters. */
    private static void tell(MethodModel method, CodeBuilder out) {
        List<ClassDesc> parameters = method.methodTypeSymbol().parameterList();
        int subject = SUBJECTS.stream().mapToInt(parameters::indexOf).max().orElseThrow();
        int type = parameters.lastIndexOf(CD_Class);
        out.getstatic(LISTENER, "value", CONSUMER).aload(subject < 0 ? 0 : out.parameterSlot(subject));
        (type < 0 ? out.aconst_null() : out.aload(out.parameterSlot(type)))
                .invokeinterface(CONSUMER, "accept", MethodTypeDesc.of(CD_void, CD_Object, CD_Object));
    }
}
