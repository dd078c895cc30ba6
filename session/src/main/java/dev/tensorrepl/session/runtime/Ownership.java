package dev.tensorrepl.session.runtime;

import java.lang.classfile.instruction.InvokeInstruction;
import java.lang.constant.ClassDesc;

/** What is known about a library whose objects are worth releasing the moment that a cell's code is done with them. */
public interface Ownership {
    /** The class of those objects. */
    ClassDesc type();

    /** Whether a call returns one that nothing else refers to. */
    boolean isNew(InvokeInstruction call);

    /** Whether a call keeps no reference to its receiver and arguments, other than by returning one. */
    boolean borrows(InvokeInstruction call);

    /**
     * Whether a call may run code that the user wrote.
     *
     * @param boxes how many of its object arguments are known to be the JDK's boxed numbers
     */
    boolean mayCallBack(InvokeInstruction call, int boxes);

    /** The class whose public static methods woven code calls. {@link Hooks} lists them. */
    Class<?> hooks();
}
