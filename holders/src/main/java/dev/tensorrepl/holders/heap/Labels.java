package dev.tensorrepl.holders.heap;

import java.util.Arrays;

/** A number of 16 bits for each object of a heap, which is 0 at first. These are kept by id. */
public class Labels implements AutoCloseable {
    public static final int MAX = Character.MAX_VALUE;

    private final Heap heap;
    private char[] byId;

    public Labels(Heap heap) {
        this(heap, 1 << 10);
    }

    public Labels(Heap heap, int ids) {
        this.heap = heap;
        this.byId = new char[ids];
    }

    /** Returns where an object's label is, so that reading and then writing it takes one look-up. */
    public long locate(int object) {
        int id = heap.keep(object);
        if (id >= byId.length) {
            byId = Arrays.copyOf(byId, id + id / 2);
        }
        return -id;
    }

    public int get(long location) {
        return byId[(int) -location];
    }

    public void set(long location, int label) {
        byId[(int) -location] = (char) label;
    }

    /** Returns false once labels may have been mixed up, after which the work has to start again. */
    public boolean areValid() {
        return true;
    }

    @Override
    public void close() {}
}
