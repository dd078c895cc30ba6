package dev.tensorrepl.report.view;

import dev.tensorrepl.memory.context.Role;
import java.util.OptionalLong;
import java.util.function.Function;

/**
 * The words of a report that depend on where it is read.
 *
 * @param jvm the name of all memory that no finding has
 * @param listsAll how to see what a report leaves out
 * @param afterFix what is left to do after a fix that only drops references
 * @param models what to call a whole model
 */
public record Audience(
        String jvm,
        String aboutJvm,
        String emptyHeap,
        String freeCHeap,
        String listsAll,
        String afterFix,
        Function<Role.Layer, String> models) {

    /** A program that uses the library. */
    public static final Audience PROGRAM = new Audience(
            "the JVM",
            "all else",
            "the collector decides when to return it",
            "with glibc, jcmd PID System.trim_native_heap returns it",
            "toJson()",
            "RSS falls after a collection",
            model -> model.step);

    public static final Audience REPL = repl("--all", model -> model.step);

    /** Another JVM, which has a process id unless only its dump is known. */
    static Audience otherJvm(OptionalLong pid) {
        String gc = "%gc --pid " + pid.orElse(0);
        return new Audience(
                pid.isPresent() ? "the JVM" : "small holders",
                pid.isPresent() ? "all else; --all splits it" : "all else",
                gc + " may return it",
                gc + " returns it",
                "--all",
                PROGRAM.afterFix,
                PROGRAM.models);
    }

    public static Audience repl(String listsAll, Function<Role.Layer, String> models) {
        String gc = "%gc returns it to the system";
        return new Audience(
                "the JVM and REPL", "all else; %mem_summary splits it", gc, gc, listsAll, "then run %gc", models);
    }
}
