package dev.tensorrepl.session.runtime;

import static java.lang.constant.ConstantDescs.CD_Object;
import static java.lang.constant.ConstantDescs.CD_boolean;
import static java.lang.constant.ConstantDescs.CD_void;

import java.lang.classfile.CodeBuilder;
import java.lang.constant.ClassDesc;
import java.lang.constant.MethodTypeDesc;

/** Emits calls to the static methods of {@link Ownership#hooks}. Each takes its arguments from the stack, and allows nulls. */
public record Hooks(ClassDesc owner) {
    public Hooks(Ownership rules) {
        this(ClassDesc.of(rules.hooks().getName()));
    }

    /** {@code release(Object result, Object dead)}: nothing refers to the second, unless it is the first. */
    public void release(CodeBuilder out) {
        out.invokestatic(owner, "release", MethodTypeDesc.of(CD_void, CD_Object, CD_Object));
    }

    /** {@code adopt(Object value)}: a variable is about to be the only one that refers to it. */
    void adopt(CodeBuilder out) {
        out.invokestatic(owner, "adopt", MethodTypeDesc.of(CD_void, CD_Object));
    }

    /**
     * {@code boolean read(Object value, boolean briefly)}: it was read from a variable. False means that it has just
     * been replaced there and released, and the variable must be read again.
     */
    void read(CodeBuilder out) {
        out.invokestatic(owner, "read", MethodTypeDesc.of(CD_boolean, CD_Object, CD_boolean));
    }

    /** {@code replaced(Object value)}: it is no longer in the variable that held it. */
    void replaced(CodeBuilder out) {
        out.invokestatic(owner, "replaced", MethodTypeDesc.of(CD_void, CD_Object));
    }
}
