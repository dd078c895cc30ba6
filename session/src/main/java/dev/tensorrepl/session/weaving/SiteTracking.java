package dev.tensorrepl.session.weaving;

import static java.lang.constant.ConstantDescs.CD_Throwable;
import static java.lang.constant.ConstantDescs.CD_int;
import static java.lang.constant.ConstantDescs.CD_long;
import static java.lang.constant.ConstantDescs.CD_void;

import dev.tensorrepl.session.runtime.Safepoint;
import dev.tensorrepl.session.source.Wrappers;
import java.lang.classfile.CodeBuilder;
import java.lang.classfile.CodeElement;
import java.lang.classfile.Label;
import java.lang.classfile.MethodModel;
import java.lang.classfile.attribute.StackMapFrameInfo;
import java.lang.classfile.attribute.StackMapFrameInfo.ObjectVerificationTypeInfo;
import java.lang.classfile.attribute.StackMapFrameInfo.SimpleVerificationTypeInfo;
import java.lang.classfile.attribute.StackMapFrameInfo.VerificationTypeInfo;
import java.lang.classfile.instruction.InvokeInstruction;
import java.lang.classfile.instruction.LineNumber;
import java.lang.classfile.instruction.ReturnInstruction;
import java.lang.constant.ClassDesc;
import java.lang.constant.ConstantDescs;
import java.lang.constant.MethodTypeDesc;
import java.lang.reflect.AccessFlag;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntUnaryOperator;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Weaves one method so that the cell thread knows its line, and the lines that led there, without a stack walk. The
 * method keeps its callers' sites in a new local variable, adds its own before each call, and puts theirs back when it
 * ends: what called it may be a library that goes on to allocate.
 */
final class SiteTracking {
    private static final ClassDesc SAFEPOINT = ClassDesc.of(Safepoint.class.getName());
    private static final Pattern VALUE_CLASS = Pattern.compile(
            "java/lang/(Math|StrictMath|Integer|Long|Float|Double|Short|Byte|Boolean|Character|String|StringBuilder)");

    private final IntUnaryOperator siteOfLine;
    private final int callers;
    private final boolean tracks;
    private final boolean restores;
    private final boolean hasCaller;
    private final boolean constructs;
    private @Nullable Label start;
    private int line;

    /** @param freeLocal the first of two local slots that the method does not use */
    SiteTracking(MethodModel method, List<CodeElement> code, int freeLocal, IntUnaryOperator siteOfLine) {
        String name = method.methodName().stringValue();
        this.siteOfLine = siteOfLine;
        this.callers = freeLocal;
        // A bridge has the line of its class's header, and a method that only leads to its new version has none.
        this.tracks = !method.flags().has(AccessFlag.BRIDGE)
                && code.stream().anyMatch(LineNumber.class::isInstance)
                && code.stream().anyMatch(SiteTracking::mayAllocate);
        this.restores = tracks && !Wrappers.isTopLevel(name);
        this.hasCaller = Wrappers.hasCaller(name);
        this.constructs = name.equals(ConstantDescs.INIT_NAME);
    }

    void begin(CodeBuilder out) {
        if (restores) {
            out.invokestatic(SAFEPOINT, "enter", MethodTypeDesc.of(CD_long)).lstore(callers);
            start = out.newBoundLabel();
        }
    }

    /** Emits what precedes an element. It leaves the stack as it was. */
    void before(CodeElement element, CodeBuilder out) {
        if (element instanceof LineNumber number) {
            line = number.line();
        } else if (restores && element instanceof ReturnInstruction) {
            restore(out);
        } else if (tracks && mayAllocate(element)) {
            out.loadConstant(siteOfLine.applyAsInt(line));
            if (hasCaller) {
                out.lload(callers).invokestatic(SAFEPOINT, "at", MethodTypeDesc.of(CD_void, CD_int, CD_long));
            } else {
                out.invokestatic(SAFEPOINT, "at", MethodTypeDesc.of(CD_void, CD_int));
            }
        }
    }

    /** Emits what follows the method's code. Returns the compiler's frames with what has been added. */
    List<StackMapFrameInfo> end(List<StackMapFrameInfo> frames, CodeBuilder out) {
        if (start == null) {
            return frames;
        }
        List<StackMapFrameInfo> all = new ArrayList<>();
        frames.forEach(frame -> all.add(frame(frame.target(), frame.locals(), frame.stack())));
        // The verifier allows no one handler around both sides of super().
        if (!constructs) {
            Label handler = out.newBoundLabel();
            restore(out);
            out.athrow().exceptionCatchAll(start, handler, handler);
            all.add(frame(handler, List.of(), List.of(ObjectVerificationTypeInfo.of(CD_Throwable))));
        }
        return all;
    }

    private void restore(CodeBuilder out) {
        out.lload(callers).invokestatic(SAFEPOINT, "leave", MethodTypeDesc.of(CD_void, CD_long));
    }

    private StackMapFrameInfo frame(Label target, List<VerificationTypeInfo> locals, List<VerificationTypeInfo> stack) {
        List<VerificationTypeInfo> all = new ArrayList<>(locals);
        for (int slot = locals.stream().mapToInt(SiteTracking::slots).sum(); slot < callers; slot++) {
            all.add(SimpleVerificationTypeInfo.TOP);
        }
        all.add(SimpleVerificationTypeInfo.LONG);
        return StackMapFrameInfo.of(target, all, stack);
    }

    private static int slots(VerificationTypeInfo type) {
        return type == SimpleVerificationTypeInfo.LONG || type == SimpleVerificationTypeInfo.DOUBLE ? 2 : 1;
    }

    /** Loops over {@code Math}, strings and boxing stay as fast as in plain Java. */
    private static boolean mayAllocate(CodeElement element) {
        if (!(element instanceof InvokeInstruction call)) {
            return false;
        } else if (call.owner().matches(ConstantDescs.CD_Object)
                || call.owner().matches(ClassDesc.of("java.lang.Record"))) {
            return !call.name().equalsString(ConstantDescs.INIT_NAME);
        }
        return !VALUE_CLASS.matcher(call.owner().asInternalName()).matches()
                || !call.typeSymbol().parameterList().stream()
                        .allMatch(type -> type.isPrimitive() || type.equals(ConstantDescs.CD_String));
    }
}
