package dev.tensorrepl.session;

import java.lang.invoke.MethodType;
import java.lang.reflect.Field;
import jdk.jshell.VarSnippet;
import org.jspecify.annotations.Nullable;

/** A variable of the session. This object does not keep its value alive. */
public final class Variable {
    final VarSnippet snippet;
    final Field slot;

    /** With its type arguments, and naming the very wrappers that declare the user's classes. */
    final String compiledType;

    Variable(VarSnippet snippet, Field slot, String compiledType) {
        this.snippet = snippet;
        this.slot = slot;
        this.compiledType = compiledType;
    }

    public String name() {
        return snippet.name();
    }

    /** Without the packages that need no import. */
    public String type() {
        return Declaration.shorten(snippet.typeName());
    }

    /** The class that its type erases to. */
    public Class<?> declaredClass() {
        return slot.getType();
    }

    public @Nullable Object value() {
        return Slots.get(slot);
    }

    /** Whether this is a {@code $N}. */
    public boolean isResult() {
        return name().matches("\\$\\d+(_\\d+)?");
    }

    /** Whether the value is of a kind that cannot hold on to anything. */
    public boolean isPlain() {
        Object value = value();
        return value == null
                || value instanceof String
                || MethodType.methodType(value.getClass()).hasWrappers();
    }
}
