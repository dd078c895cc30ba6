package dev.tensorrepl.session.weaving;

import static java.util.stream.Collectors.toSet;

import java.lang.classfile.Attributes;
import java.lang.classfile.ClassModel;
import java.lang.classfile.CodeModel;
import java.lang.classfile.Instruction;
import java.lang.classfile.MethodModel;
import java.lang.classfile.constantpool.ClassEntry;
import java.lang.classfile.instruction.ConstantInstruction;
import java.lang.constant.ClassDesc;
import java.lang.constant.ConstantDescs;
import java.lang.reflect.AccessFlag;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/**
 * What a loaded class must keep in order to be changed in place. The JVM lets no method or nested class go, but JShell
 * takes out a class's lambdas and anonymous classes while something that they use is not declared.
 */
public final class ClassShape {
    private final Map<String, MethodModel> generatedMethods = new LinkedHashMap<>();
    private final Set<ClassDesc> nestMembers = new LinkedHashSet<>();
    private List<String> staticSetup = List.of();

    /** Whether a class is nested in a wrapper, or is a wrapper with such classes. Others are cheap to replace. */
    public static boolean matters(ClassModel model) {
        return model.findAttribute(Attributes.nestHost()).isPresent()
                || model.findAttribute(Attributes.nestMembers()).isPresent();
    }

    /** Takes note of the version that is now loaded. */
    public void update(ClassModel model) {
        model.methods().stream()
                .filter(method -> method.flags().has(AccessFlag.SYNTHETIC) || isStaticInitializer(method))
                .forEach(method -> generatedMethods.put(key(method), method));
        nestMembers.addAll(nestMembersOf(model));
        staticSetup = staticSetupOf(model);
    }

    /** The generated methods that a new version lacks. */
    List<MethodModel> missingFrom(ClassModel model) {
        Set<String> present = model.methods().stream().map(ClassShape::key).collect(toSet());
        return generatedMethods.values().stream()
                .filter(method -> !present.contains(key(method)))
                .toList();
    }

    /** Returns the nest members of every version so far, and of this one. */
    List<ClassDesc> nestMembersWith(ClassModel model) {
        return Stream.concat(nestMembers.stream(), nestMembersOf(model).stream())
                .distinct()
                .toList();
    }

    /** Whether a new version gives its static fields the same values. */
    public boolean hasSameStatics(ClassModel model) {
        return staticSetup.equals(staticSetupOf(model));
    }

    private static List<ClassDesc> nestMembersOf(ClassModel model) {
        return model.findAttribute(Attributes.nestMembers()).stream()
                .flatMap(members -> members.nestMembers().stream())
                .map(ClassEntry::asSymbol)
                .toList();
    }

    private static List<String> staticSetupOf(ClassModel model) {
        Stream<String> constants = model.fields().stream()
                .flatMap(field -> field
                        .findAttribute(Attributes.constantValue())
                        .map(value -> field.fieldName() + "=" + value.constant().constantValue())
                        .stream());
        Stream<String> code = model.methods().stream()
                .filter(ClassShape::isStaticInitializer)
                .flatMap(method -> method.code().stream())
                .flatMap(CodeModel::elementStream)
                .filter(Instruction.class::isInstance)
                .map(element -> element instanceof ConstantInstruction constant
                        ? constant.constantValue().toString()
                        : element.toString());
        return Stream.concat(constants, code).toList();
    }

    private static boolean isStaticInitializer(MethodModel method) {
        return method.methodName().equalsString(ConstantDescs.CLASS_INIT_NAME);
    }

    private static String key(MethodModel method) {
        return method.methodName().stringValue() + method.methodType().stringValue();
    }
}
