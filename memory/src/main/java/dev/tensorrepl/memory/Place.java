package dev.tensorrepl.memory;

import org.jspecify.annotations.Nullable;

/** A line of a program, at which memory was allocated or locked. Places that are equal are the same line. */
public interface Place {
    /** Returns the name by which a report shows this line. */
    String label();

    String file();

    int line();

    /** The line's source text, or else the name of its method. */
    String code();

    /** The function of a library that this line called in order to allocate; empty if that is not known. */
    default String call() {
        return "";
    }

    /** Where the helper that this line belongs to was called, or null when the line says enough by itself. */
    default @Nullable Place caller() {
        return null;
    }
}
