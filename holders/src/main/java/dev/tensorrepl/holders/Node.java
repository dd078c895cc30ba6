package dev.tensorrepl.holders;

import dev.tensorrepl.holders.heap.Description;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** An object in the graph. Edges are linked lists, since there may be millions. */
public final class Node {
    /** Its id in the heap. A root and a target have none. */
    public final int object;

    /** This is 0 unless the node is a target. */
    public final long targetId;

    /** Its number in the graph. */
    final int index;

    boolean described;

    @Nullable
    Object summary;

    boolean leadsToTarget;
    /** Whether it leads to some target besides the memory of threads. */
    boolean leadsBeyondThreads;

    /** Whether its edges skip the objects in between. */
    boolean abridged;

    /** The last search that came here. */
    int visit;

    @Nullable
    Edge firstOut;

    @Nullable
    Edge firstIn;

    private @Nullable Edge lastOut;

    Node(int object, long targetId, int index) {
        this.index = index;
        this.object = object;
        this.targetId = targetId;
    }

    /** Returns the summary from its {@link Description}, if it has one. */
    public @Nullable Object summary() {
        return summary;
    }

    public boolean isAbridged() {
        return abridged;
    }

    public List<Edge> edges() {
        List<Edge> edges = new ArrayList<>();
        for (Edge edge = firstOut; edge != null; edge = edge.nextOut) {
            edges.add(edge);
        }
        return edges;
    }

    public List<Edge> edgesIn() {
        List<Edge> edges = new ArrayList<>();
        for (Edge edge = firstIn; edge != null; edge = edge.nextIn) {
            edges.add(edge);
        }
        return edges;
    }

    /** Returns whether an object that refers to this one is reached by a link. */
    public boolean isBehind(Description.Link link) {
        for (Edge near = firstIn; near != null; near = near.nextIn) {
            for (Edge far = near.source.firstIn; far != null; far = far.nextIn) {
                if (link.equals(far.link)) {
                    return true;
                }
            }
        }
        return false;
    }

    /** Returns the target that this described object stands for. */
    public @Nullable Node target() {
        return described && firstOut != null && firstOut.link == null ? firstOut.target : null;
    }

    void add(Edge edge) {
        edge.target.firstIn = edge;
        if (lastOut == null) {
            firstOut = edge;
        } else {
            lastOut.nextOut = edge;
        }
        lastOut = edge;
    }
}
