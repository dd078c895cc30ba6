package dev.tensorrepl.holders;

import dev.tensorrepl.holders.heap.HeapField;
import java.lang.reflect.Type;
import org.jspecify.annotations.Nullable;

/** Where paths start: something that stays alive by itself. Roots compare by identity, and do not keep their values. */
public final class Root {
    public enum Kind {
        VARIABLE,
        /** A variable that goes by itself when the user next runs code. */
        RESULT,
        /** An object that the program has passed in under a name. */
        NAMED,
        STATIC,
        /** What a library keeps for reuse. */
        CACHE,
        THREAD,
        OTHER
    }

    private final Kind kind;
    private final String name;
    private final String remark;
    private final Type type;
    private final @Nullable HeapField field;

    /**
     * @param remark what is special about it, or nothing
     * @param type its declared type
     */
    public Root(Kind kind, String name, String remark, Type type) {
        this(kind, name, remark, type, null);
    }

    public Root(Kind kind, String name) {
        this(kind, name, "", Object.class);
    }

    Root(String name, HeapField field) {
        this(Kind.STATIC, name, "", field.type, field);
    }

    private Root(Kind kind, String name, String remark, Type type, @Nullable HeapField field) {
        this.kind = kind;
        this.name = name;
        this.remark = remark;
        this.type = type;
        this.field = field;
    }

    public Kind kind() {
        return kind;
    }

    public String name() {
        return name;
    }

    public String remark() {
        return remark;
    }

    public Type type() {
        return field == null ? type : field.genericType();
    }

    /** Returns null unless this is a static field. */
    public @Nullable HeapField field() {
        return field;
    }

    public boolean isVariable() {
        return kind == Kind.VARIABLE || kind == Kind.RESULT;
    }
}
