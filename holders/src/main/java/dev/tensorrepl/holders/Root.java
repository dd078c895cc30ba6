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
        /** The threads whose names differ only in their numbers, as the holders of their own stacks and buffers. */
        THREAD_NAME,
        /** The dead objects whose {@code finalize} has yet to run. */
        FINALIZER_QUEUE,
        /** The dead objects in a dump, whose native memory the next collection frees. */
        GARBAGE,
        OTHER
    }

    /** Who decides when a root lets go. */
    public enum Control {
        PROGRAM,
        /** It is part of the JDK's machinery, such as a pool's worker or a server's dispatcher. */
        JDK,
        /** It is a cleaner's thread, which lets go of an action when the action's object is dead. */
        CLEANER
    }

    private final Kind kind;
    private final String name;
    private final String remark;
    private final Type type;
    private final @Nullable HeapField field;
    private final Control control;

    /**
     * @param remark what is special about it, or nothing
     * @param type its declared type
     */
    public Root(Kind kind, String name, String remark, Type type) {
        this(kind, name, remark, type, null, Control.PROGRAM);
    }

    public Root(Kind kind, String name) {
        this(kind, name, "", Object.class);
    }

    Root(String name, HeapField field) {
        this(Kind.STATIC, name, "", field.type, field, field.owner.isJdk ? Control.JDK : Control.PROGRAM);
    }

    /** Makes the root of a thread's task or stack. */
    Root(String name, String remark, Control control) {
        this(Kind.THREAD, name, remark, Object.class, null, control);
    }

    private Root(Kind kind, String name, String remark, Type type, @Nullable HeapField field, Control control) {
        this.kind = kind;
        this.name = name;
        this.remark = remark;
        this.type = type;
        this.field = field;
        this.control = control;
    }

    public Kind kind() {
        return kind;
    }

    public Control control() {
        return control;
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
