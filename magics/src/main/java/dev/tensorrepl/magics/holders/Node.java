package dev.tensorrepl.magics.holders;

import java.lang.reflect.Field;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** An object in the graph. Edges are linked lists, since there may be millions. */
final class Node {
    /** Null for a root, and for a buffer. */
    final @Nullable Object object;

    /** Of the buffer that this is, or else 0. */
    long address;

    boolean leadsToBuffer;

    /** The last search that came here. */
    int visit;

    @Nullable
    Edge firstOut;

    @Nullable
    Edge firstIn;

    private @Nullable Edge lastOut;

    Node(@Nullable Object object) {
        this.object = object;
    }

    void link(Node target, @Nullable Field field, int index) {
        Edge edge = new Edge(this, target, field, index, target.firstIn);
        target.firstIn = edge;
        if (lastOut == null) {
            firstOut = edge;
        } else {
            lastOut.nextOut = edge;
        }
        lastOut = edge;
    }

    List<Edge> edges() {
        List<Edge> edges = new ArrayList<>();
        for (Edge edge = firstOut; edge != null; edge = edge.nextOut) {
            edges.add(edge);
        }
        return edges;
    }
}
