package dev.tensorrepl.session;

import java.lang.classfile.instruction.FieldInstruction;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The names of the classes in which JShell wraps snippets, which users should never see. */
public final class Wrappers {
    private static final Pattern WRAPPER = Pattern.compile("REPL\\.\\$JShell\\$[0-9A-Z_]+");
    private static final Pattern QUALIFIER = Pattern.compile("(REPL\\.)?\\$(JShell|Slot)\\$[0-9A-Z_]+[.$]");

    private Wrappers() {}

    /** Text without wrappers' names before the names of the user's classes and variables. */
    public static String hide(String text) {
        return QUALIFIER.matcher(text).replaceAll("");
    }

    /** Whether a cell declared a class. */
    public static boolean isInCell(Class<?> type) {
        return around(type.getName()) != null;
    }

    /** Whether a class is only there to store a variable. */
    public static boolean isSlot(Class<?> type) {
        return type.getName().startsWith(Slots.PREFIX);
    }

    /** The wrapper that a class is, or is nested in; null for a class that no cell declared. */
    static @Nullable String around(String className) {
        Matcher wrapper = WRAPPER.matcher(className);
        return wrapper.lookingAt() ? wrapper.group() : null;
    }

    static boolean isVariable(FieldInstruction access) {
        return isWrapper(access.owner().asInternalName().replace('/', '.'))
                && !access.name().equalsString("$assertionsDisabled");
    }

    static boolean isWrapper(String className) {
        return WRAPPER.matcher(className).matches();
    }
}
