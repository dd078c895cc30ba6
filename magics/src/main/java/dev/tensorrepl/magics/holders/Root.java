package dev.tensorrepl.magics.holders;

import java.lang.reflect.Field;
import org.jspecify.annotations.Nullable;

/** Where paths start: something that stays alive by itself. Roots are told apart by identity. */
final class Root {
    enum Kind {
        VARIABLE,
        /** A {@code $N} that the next Java cell releases. */
        FLEETING_RESULT,
        STATIC,
        /** A block that a backend keeps for a library. */
        WORKSPACE,
        THREAD,
        OTHER
    }

    final Kind kind;
    final String name;

    /** Its edges lead to what the root refers to. */
    final Node node = new Node(null);

    final Class<?> declaredType;
    final @Nullable Field field;
    String remark = "";

    /** Whether this is a variable that is declared as a list of tensors. */
    boolean listsTensors;

    Root(Kind kind, String name, Class<?> declaredType, @Nullable Field field) {
        this.kind = kind;
        this.name = name;
        this.declaredType = declaredType;
        this.field = field;
    }

    Root(Kind kind, String name) {
        this(kind, name, Object.class, null);
    }

    boolean isVariable() {
        return kind == Kind.VARIABLE || kind == Kind.FLEETING_RESULT;
    }
}
