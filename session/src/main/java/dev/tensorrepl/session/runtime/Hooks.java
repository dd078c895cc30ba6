package dev.tensorrepl.session.runtime;

import static java.lang.constant.ConstantDescs.CD_Object;
import static java.lang.constant.ConstantDescs.CD_boolean;
import static java.lang.constant.ConstantDescs.CD_void;

import java.lang.classfile.CodeBuilder;
import java.lang.constant.ClassDesc;
import java.lang.constant.MethodTypeDesc;

/** Emits calls to the static methods of {@link Ownership#hooks}. Each takes its arguments from the stack, and allows nulls. */
record Hooks(ClassDesc owner) {
    Hooks(Ownership rules) {
        this(ClassDesc.of(rules.hooks().getName()));
    }

    /** Calls {@code Object keep(Object value)}, which returns it. */
    void retain(CodeBuilder out) {
        out.invokestatic(owner, "keep", MethodTypeDesc.of(CD_Object, CD_Object));
    }

    /**
     * Calls {@code boolean read(Object value)} when a value is read from a variable. False means that it has just been
     * replaced there and freed, and the variable must be read again.
     */
    void read(CodeBuilder out) {
        out.invokestatic(owner, "read", MethodTypeDesc.of(CD_boolean, CD_Object));
    }

    /** Calls {@code release(Object value)} when a value leaves the variable that held it. */
    void release(CodeBuilder out) {
        out.invokestatic(owner, "release", MethodTypeDesc.of(CD_void, CD_Object));
    }
}
