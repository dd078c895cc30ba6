package dev.tensorrepl.holders;

import dev.tensorrepl.holders.heap.Description;
import org.jspecify.annotations.Nullable;

/**
 * One way in which a root keeps a target. It refers to none of the program's objects.
 *
 * @param summary of the described object that stands for the target; null if the target is held bare
 * @param link the described link at the end of the path, if the target lies behind one
 */
public record Hold(ReferencePath path, @Nullable Object summary, Description.@Nullable Link link) {

    public Root root() {
        return path.root();
    }
}
