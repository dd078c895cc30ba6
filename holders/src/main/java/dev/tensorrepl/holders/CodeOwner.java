package dev.tensorrepl.holders;

/** Whose code a class outside the JDK is, which decides what a search does with it. */
public enum CodeOwner {
    /** The program that is looked at. Its static fields are roots, and a thread that is in it has its stack read. */
    USER,
    /** Its objects are followed as the user's are. */
    LIBRARY,
    /** What the program runs in, such as the REPL. It is entered only for a target that nothing else holds. */
    INFRASTRUCTURE
}
