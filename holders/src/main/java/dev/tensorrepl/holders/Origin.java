package dev.tensorrepl.holders;

import org.jspecify.annotations.Nullable;

/** Whose code a class is, which decides what a search does with it. */
public enum Origin {
    /** Its objects are followed, but a path shows {@code list[3]} and not their fields. */
    JDK,
    /** The program that is looked at. Its static fields are roots, and a thread that is in it has its stack read. */
    USER,
    /** Its objects are followed as the user's are. */
    LIBRARY,
    /** What the program runs in. It is entered only for a target that nothing else holds. */
    PLUMBING;

    public static boolean isJdk(Class<?> type) {
        return isJdkModule(type.getModule().getName());
    }

    static boolean isJdkModule(@Nullable String name) {
        return name != null && (name.startsWith("java.") || name.startsWith("jdk."));
    }
}
