package dev.tensorrepl.session.runtime;

import java.lang.constant.ClassDesc;

/** A library whose objects the code of cells counts its references to, so that they are freed on time. */
public interface Ownership {
    /** The class of those objects. */
    ClassDesc type();

    /** The class whose public static methods a variable of that type calls. {@link Hooks} lists them. */
    Class<?> hooks();

    /** Adds the counting to a class of a cell. */
    byte[] weave(byte[] cell, ClassLoader loader);

    /** From now on, adds counting to the classes that users put on the class path too. */
    void weaveLibraries();

    /** Lets go of the value that a cell has just returned on this thread. */
    void releaseResult();

    /** Whether an object may be the result of long work, as a model's parameter is. */
    boolean isTrainable(Object value);
}
