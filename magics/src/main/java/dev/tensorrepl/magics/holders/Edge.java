package dev.tensorrepl.magics.holders;

import java.lang.reflect.Field;
import org.jspecify.annotations.Nullable;

/** A reference: by a field, by an array's element, or from a thread-local to its value. */
final class Edge {
    static final int NO_INDEX = -1;
    static final int ON_CELL_THREAD = -2;
    static final int ON_OTHER_THREAD = -3;

    final Node source;
    final Node target;
    final @Nullable Field field;

    /** The array index, or one of the constants. */
    final int index;

    final @Nullable Edge nextIn;

    @Nullable
    Edge nextOut;

    Edge(Node source, Node target, @Nullable Field field, int index, @Nullable Edge nextIn) {
        this.source = source;
        this.target = target;
        this.field = field;
        this.index = index;
        this.nextIn = nextIn;
    }
}
