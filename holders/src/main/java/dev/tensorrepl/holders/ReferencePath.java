package dev.tensorrepl.holders;

import dev.tensorrepl.holders.heap.HeapField;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A path from a root as the user would write it, such as {@code buffer[37].state}. */
public final class ReferencePath {
    private static final int ENDS_SHOWN = 5;
    private static final int REPEATS_SPELLED = 3;

    final PathPattern pattern;
    final @Nullable ReferencePath parent;

    /** The index of the last step, or -1. */
    final int index;

    /** The key of the last step, as source text. */
    final @Nullable String key;

    /** The number of steps, with every repeat. */
    final int length;

    private final String label;
    private final int repeats;
    private final int links;

    /** The start of a long path, so that writing it does not take long. */
    private final ReferencePath start;

    public ReferencePath(Root root) {
        this(new PathPattern(root), null, root.name(), -1, null, 1);
    }

    private ReferencePath(
            PathPattern pattern,
            @Nullable ReferencePath parent,
            String label,
            int index,
            @Nullable String key,
            int repeats) {
        this.pattern = pattern;
        this.parent = parent;
        this.label = label;
        this.index = index;
        this.key = key;
        this.repeats = repeats;
        this.length = parent == null ? 0 : parent.length + repeats;
        this.links = parent == null ? 0 : parent.links + 1;
        this.start = parent == null || links <= ENDS_SHOWN ? this : parent.start;
    }

    public Root root() {
        return pattern.root;
    }

    public PathPattern pattern() {
        return pattern;
    }

    /** Returns the field that the last step is, or null if it is an element or the root. */
    public @Nullable HeapField field() {
        return pattern.field;
    }

    /** Returns the paths to the objects along this one, from the root on. Of a long path it gives only the first few. */
    public List<ReferencePath> prefixes() {
        List<ReferencePath> prefixes = new ArrayList<>();
        for (ReferencePath path = links > 2 * ENDS_SHOWN ? start : this; path != null; path = path.parent) {
            prefixes.addFirst(path);
        }
        return prefixes;
    }

    /** @param field the user's field that this step is, if it is one */
    ReferencePath then(String label, @Nullable HeapField field) {
        boolean again = parent != null && field != null && label.equals(this.label);
        return new ReferencePath(
                pattern.child(label, field), again ? parent : this, label, -1, null, again ? repeats + 1 : 1);
    }

    /** @param index -1 for an element whose position means nothing */
    ReferencePath element(int index) {
        return new ReferencePath(
                pattern.child(index < 0 ? PathPattern.Element.UNORDERED : PathPattern.Element.BY_INDEX),
                this,
                PathPattern.ELEMENT,
                index,
                null,
                1);
    }

    ReferencePath entry(String key) {
        return new ReferencePath(pattern.child(PathPattern.Element.BY_KEY), this, PathPattern.ELEMENT, -1, key, 1);
    }

    @Override
    public String toString() {
        boolean elided = links > 2 * ENDS_SHOWN;
        return elided ? start + " ... " + last(ENDS_SHOWN) : last(links + 1);
    }

    private String last(int count) {
        return (count == 1 || parent == null ? "" : parent.last(count - 1)) + step();
    }

    private String step() {
        if (index >= 0 || key != null) {
            return "[" + (key != null ? key : index) + "]";
        }
        return repeats <= REPEATS_SPELLED ? label.repeat(repeats) : "(" + label + " " + repeats + " times)";
    }
}
