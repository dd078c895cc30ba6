package dev.tensorrepl.session.jshell;

import dev.tensorrepl.session.runtime.Slot;
import dev.tensorrepl.session.source.Declaration;
import dev.tensorrepl.session.source.Location;
import dev.tensorrepl.session.source.Names;
import dev.tensorrepl.session.source.Wrappers;
import java.lang.invoke.MethodType;
import java.lang.reflect.Field;
import java.lang.reflect.Type;
import java.util.Optional;
import java.util.regex.Pattern;
import jdk.jshell.VarSnippet;
import org.jspecify.annotations.Nullable;

/** A variable of the session. This object does not keep its value alive. */
public final class Variable {
    private static final Pattern RESULT = Pattern.compile("\\$\\d+(_\\d+)?");

    final VarSnippet snippet;
    final Slot slot;

    /** The name of its type, with its type arguments, and naming the very wrappers that declare the user's classes. */
    final String compiledType;

    private final Field declared;
    private final boolean result;

    /** Where the user declared it. The snippet may be a later one of ours. */
    final @Nullable Location declaredAt;

    Variable(VarSnippet snippet, Slot slot, Field declared, @Nullable Location declaredAt) {
        this.declaredAt = declaredAt;
        this.snippet = snippet;
        this.slot = slot;
        this.declared = declared;
        this.result = isResult(snippet.name());
        this.compiledType = genericType().getTypeName();
    }

    public String name() {
        return snippet.name();
    }

    /** Returns its type without the packages that need no import. */
    public String type() {
        return Declaration.shorten(snippet.typeName());
    }

    /** Returns the class that its type erases to. */
    public Class<?> declaredClass() {
        return declared.getType();
    }

    /** Returns its type, with any type arguments. */
    public Type genericType() {
        return declared.getGenericType();
    }

    /** Returns false if its initializer threw, or it was reset. */
    public boolean hasValue() {
        return slot.isFilled();
    }

    /** Returns null if it has no value. */
    public @Nullable Object value() {
        return slot.get();
    }

    /** Returns the value without letting it escape. The caller must read no tensor's elements, and keep nothing. */
    public @Nullable Object peek() {
        return slot.peek();
    }

    /** Gives it another value, which must be of its type. */
    public void set(Object value) {
        slot.fill(value);
    }

    /** The expression with which it was declared. */
    public Optional<String> initializer() {
        return Names.initializer(snippet.source(), name());
    }

    /** Returns what names the code that its value can run: the declaration of a lambda or an object of a cell's class, or else nothing. */
    public String code() {
        Object value = declaredClass().isPrimitive() ? null : peek();
        if (value == null || !Wrappers.isInCell(value.getClass())) {
            return "";
        }
        return value.getClass().isHidden() || value.getClass().isAnonymousClass()
                ? initializer().orElse("")
                : value.getClass().getSimpleName();
    }

    /** Whether this is a {@code $N}. */
    public boolean isResult() {
        return result;
    }

    static boolean isResult(String name) {
        return RESULT.matcher(name).matches();
    }

    /** Whether the value is of a kind that cannot hold on to anything. */
    public boolean isPlain() {
        Object value = declaredClass().isPrimitive() ? null : peek();
        return value == null
                || value instanceof String
                || MethodType.methodType(value.getClass()).hasWrappers();
    }
}
