package dev.tensorrepl.session.editing;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toSet;

import dev.tensorrepl.common.RawFields;
import dev.tensorrepl.common.RawObjects;
import dev.tensorrepl.session.runtime.StaleCodeGuard;
import dev.tensorrepl.session.source.Wrappers;
import java.lang.classfile.Attributes;
import java.lang.classfile.ClassFile;
import java.lang.classfile.CodeElement;
import java.lang.classfile.CodeModel;
import java.lang.classfile.Opcode;
import java.lang.classfile.instruction.FieldInstruction;
import java.lang.constant.ConstantDesc;
import java.lang.constant.ConstantDescs;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Decides which static fields keep their values in the new version of a class, and empties those of the old one. */
public final class StaticFields {
    private final ClassInstaller installer;
    private final Versions versions;

    /** Classes that were given the values of an earlier version, each with the initializer that ran in place of its own. */
    private final Map<Class<?>, String> carriedInto = new HashMap<>();

    /** A static field that keeps its value. */
    record Kept(RawFields.Ref from, RawFields.Ref to) {
        @Nullable
        Object value() {
            return from.get(from.field().getDeclaringClass());
        }

        /** Returns false if the value is of a class that the field no longer takes. */
        boolean copy(UnaryOperator<Object> replacement) {
            Object value = value();
            Class<?> owner = to.field().getDeclaringClass();
            from.copyTo(from.field().getDeclaringClass(), to, owner);
            return value == null || to.replace(owner, to.get(owner), replacement.apply(value));
        }
    }

    StaticFields(ClassInstaller installer, Versions versions) {
        this.installer = installer;
        this.versions = versions;
    }

    /** Whether a class has static fields that are more than constants. */
    public static boolean hasState(Class<?> type) {
        return RawFields.declared(type, true).anyMatch(field -> {
            boolean constant =
                    field.getType().isPrimitive() || field.getType() == String.class || field.isEnumConstant();
            return !field.isSynthetic() && !(constant && Modifier.isFinal(field.getModifiers()));
        });
    }

    /**
     * A class that was only compiled again keeps all. One that was declared again runs its initializers, and keeps just the
     * objects of cells' classes in fields that have none.
     */
    List<Kept> keptBy(Class<?> old, boolean declaredAgain) {
        CompiledWrapper wrapper = wrapperOf(old);
        Class<?> next = versions.successor(old);
        if (next == null
                || old.isSynthetic()
                || !RawObjects.isInitialized(old)
                || (wrapper.isIncomplete() && !carriedInto.containsKey(old))) {
            return List.of();
        }
        boolean sameEnum = old.isEnum()
                && !hasState(old)
                && versions.diff(wrapper.name()).isUnchanged(old.getName(), ConstantDescs.CLASS_INIT_NAME, "()V");
        boolean keepsAll = (!declaredAgain || sameEnum) && !RawObjects.isInitialized(next);
        if (keepsAll) {
            installer.change(next.getName(), ObsoleteCode.withoutInitializer(classFile(next)));
            carriedInto.put(next, initializerThatRan(old));
        }
        Set<String> initialized = initializer(next)
                .flatMap(element -> element instanceof FieldInstruction write && write.opcode() == Opcode.PUTSTATIC
                        ? Stream.of(write.name().stringValue())
                        : Stream.empty())
                .collect(toSet());
        Map<String, Field> fields =
                RawFields.declared(next, true).collect(Collectors.toMap(Successors::key, field -> field));
        return RawFields.declared(old, true)
                .filter(field -> fields.containsKey(Successors.key(field)))
                .map(field -> new Kept(
                        new RawFields.Ref(field), new RawFields.Ref(requireNonNull(fields.get(Successors.key(field))))))
                .filter(kept ->
                        keepsAll || (!initialized.contains(kept.to.field().getName()) && isOfCell(kept.value())))
                .toList();
    }

    /** A version that is not complete yet has no initializer, so it is given the benefit of the doubt. */
    boolean hasSameInitializer(Class<?> old) {
        Class<?> next = versions.successor(old);
        return next != null
                && (wrapperOf(next).isIncomplete()
                        || initializerThatRan(old).equals(VersionDiff.initializerOf(classFile(next))));
    }

    private String initializerThatRan(Class<?> type) {
        return requireNonNullElse(carriedInto.get(type), VersionDiff.initializerOf(classFile(type)));
    }

    /** The names of the constants that have other values in a class's new version. */
    Stream<String> changedConstants(Class<?> old) {
        Class<?> next = versions.successor(old);
        if (next == null || next.equals(old)) {
            return Stream.empty();
        }
        Map<String, ConstantDesc> now = constants(next);
        return constants(old).entrySet().stream()
                .filter(before -> !before.getValue().equals(now.getOrDefault(before.getKey(), before.getValue())))
                .map(before -> old.getSimpleName() + "." + before.getKey());
    }

    private Map<String, ConstantDesc> constants(Class<?> type) {
        Map<String, ConstantDesc> constants = new TreeMap<>();
        ClassFile.of()
                .parse(classFile(type))
                .fields()
                .forEach(field -> field.findAttribute(Attributes.constantValue())
                        .ifPresent(value -> constants.put(
                                field.fieldName().stringValue(),
                                value.constant().constantValue())));
        return constants;
    }

    private static boolean isOfCell(@Nullable Object value) {
        return value != null && Wrappers.isInCell(value.getClass());
    }

    boolean keepsAll(@Nullable Class<?> next) {
        return next != null && carriedInto.containsKey(next);
    }

    /** Whether initializing a class would run a cell's code. */
    boolean runsCode(Class<?> type) {
        return Wrappers.isInCell(type)
                && !type.isHidden()
                && !RawObjects.isInitialized(type)
                && ((!carriedInto.containsKey(type)
                                && initializer(type).findAny().isPresent())
                        || Stream.concat(Stream.ofNullable(type.getSuperclass()), Stream.of(type.getInterfaces()))
                                .anyMatch(this::runsCode));
    }

    public static void clear(Class<?> type, StaleCodeGuard guard) {
        for (RawFields.Ref field : RawFields.declaredBy(type, true)) {
            // Instances of the old class may live on, and their switches need these tables.
            if (!field.field().getName().startsWith("$SwitchMap$") && field.get(type) != null) {
                guard.cleared(field.field());
                field.clear(type);
            }
        }
    }

    private Stream<CodeElement> initializer(Class<?> type) {
        return ClassFile.of().parse(classFile(type)).methods().stream()
                .filter(ObsoleteCode::isInitializer)
                .flatMap(method -> method.code().stream())
                .flatMap(CodeModel::elementStream);
    }

    private byte[] classFile(Class<?> type) {
        return requireNonNull(wrapperOf(type).classes().get(type.getName()));
    }

    private CompiledWrapper wrapperOf(Class<?> type) {
        return requireNonNull(versions.get(requireNonNull(Wrappers.around(type.getName()))));
    }
}
