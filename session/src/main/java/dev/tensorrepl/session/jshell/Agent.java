package dev.tensorrepl.session.jshell;

import java.lang.instrument.Instrumentation;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Receives the JVM's instrumentation, with which an edited method or class is changed in place. */
public final class Agent {
    private static volatile @Nullable Instrumentation instrumentation;

    private Agent() {}

    public static void agentmain(String arguments, Instrumentation given) {
        instrumentation = given;
    }

    public static void premain(String arguments, Instrumentation given) {
        instrumentation = given;
    }

    /** Returns empty if the JVM was started without this agent. */
    public static Optional<Instrumentation> instrumentation() {
        return Optional.ofNullable(instrumentation);
    }
}
