package dev.tensorrepl.holders;

import dev.tensorrepl.holders.heap.Description;
import dev.tensorrepl.holders.heap.HeapField;
import org.jspecify.annotations.Nullable;

/** A reference: by a field, by an array's element, by a described link, or from a thread to its values. */
public final class Edge {
    static final int NO_INDEX = -1;
    static final int THREAD_LOCAL = -2;
    static final int THREAD_LOCAL_ELSEWHERE = -3;
    static final int ON_STACK = -4;

    /** The reference goes by way of objects that were not copied. */
    static final int INSIDE = -5;
    /** The target is memory that the JVM keeps for the source. */
    static final int JVM_MEMORY = -6;

    public final Node source;
    public final Node target;
    public final @Nullable HeapField field;
    public final Description.@Nullable Link link;

    /** The array index, or one of the constants. */
    final int index;

    final @Nullable Edge nextIn;

    @Nullable
    Edge nextOut;

    Edge(Node source, Node target, @Nullable HeapField field, Description.@Nullable Link link, int index) {
        this.source = source;
        this.target = target;
        this.field = field;
        this.link = link;
        this.index = index;
        this.nextIn = target.firstIn;
    }
}
