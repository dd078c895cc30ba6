package dev.tensorrepl.holders.census;

import java.util.List;

/**
 * What an earlier pass has found out about a heap that does not change. A server's objects nearly all reach each other,
 * so a search that knew nothing would spend its landmarks near the roots, and copy most of the heap.
 */
public interface Guide {
    /** Returns whether an object is large and in a field of the program, or is on the shortest way to such a one. */
    boolean isLandmark(int object);

    /** Returns whether an object is on the shortest way to another such object. */
    boolean leadsToLandmark(int object);

    /** Returns whether an object may be a target, or is on the shortest way to one. */
    boolean leadsToTarget(int object);

    /** Returns the values of the roots that are not worth naming. */
    List<Integer> unnamedRoots();
}
