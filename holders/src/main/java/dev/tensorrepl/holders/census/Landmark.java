package dev.tensorrepl.holders.census;

import dev.tensorrepl.holders.heap.HeapClass;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * An object at which the census tells memory apart: the value of a root, or a large one not far below. All other objects
 * count toward the landmarks from which they are reached without passing another.
 */
public final class Landmark {
    private static final int SMALL_OBJECT = 128;

    /** The landmark that stands for all roots that are too small to matter has no object. */
    public final int object;

    /** The share that has just the object itself. */
    public final Share own;

    /** The landmark that refers to it on the shortest way from a root. A root's value has none. */
    public final @Nullable Landmark parent;

    public final int depth;

    /** These are the share that it was the first to reach, and the parts of others' shares that it reaches too. */
    final List<Share> shares = new ArrayList<>(1);

    final List<Landmark> contacts = new ArrayList<>(0);
    final List<Integer> targets = new ArrayList<>(0);

    /** Some of its objects that keep threads or class loaders. */
    final List<Integer> jvmUsers = new ArrayList<>(0);
    /** All that an open landmark refers to. It is read once, since another thread may change it. */
    final List<Integer> children = new ArrayList<>(0);

    final int label;
    boolean open;
    boolean exact = true;
    boolean leadsToTarget;
    boolean leadsToJvmMemory;
    long objects;
    long bytes;
    long targetCount;

    @Nullable
    HeapClass commonest;

    /** The last landmark that noted this as a contact, so that none notes it twice. */
    @Nullable
    Landmark contactOf;

    Landmark(int object, int label, @Nullable Landmark parent) {
        this.object = object;
        this.label = label;
        this.parent = parent;
        this.depth = parent == null ? 0 : parent.depth + 1;
        this.own = new Share(label, this, null);
    }

    /** Returns whether the large objects that it refers to are landmarks too. Those are not among its contacts. */
    public boolean isOpen() {
        return open;
    }

    /** Returns false if it is taken to reach all that another landmark does, though it may reach only a part of that. */
    public boolean isExact() {
        return exact;
    }

    public List<Share> shares() {
        return shares;
    }

    /** Returns the landmarks that it reaches through objects that are none. */
    public List<Landmark> contacts() {
        return contacts;
    }

    /** Returns the class whose objects take most of what it reaches. */
    public @Nullable HeapClass commonest() {
        return commonest;
    }

    /** Returns whether its objects are largely targets, or what stands for those. */
    public boolean isMostlyTargets() {
        return targetCount > objects / 8 && bytes < objects * SMALL_OBJECT;
    }

    public boolean leadsToTarget() {
        return leadsToTarget;
    }

    /**
     * Returns the few targets among its objects, if these and its contacts say all that a search for targets needs to know.
     * Returns nothing if its objects are worth copying, for the sake of full paths.
     */
    public Optional<List<Integer>> shortcut() {
        boolean sparse = exact && objects > Census.WORTH_A_SHORTCUT && targetCount == targets.size();
        boolean abridged = leadsToTarget ? sparse : !leadsToJvmMemory || objects > Census.WORTH_A_SHORTCUT;
        return !open && abridged
                ? Optional.of(Stream.concat(targets.stream(), jvmUsers.stream()).toList())
                : Optional.empty();
    }
}
