package dev.tensorrepl.holders.census;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The objects that the very same landmarks reach. It is alive as long as any of those is. */
public final class Share {
    /** One of the landmarks. The others are those of the share that this was split from. */
    public final Landmark holder;

    public final @Nullable Share splitFrom;

    final int label;
    long bytes;
    long objects;

    /** The part of this that the landmark being walked reaches too. */
    @Nullable
    Share split;

    Share(int label, Landmark holder, @Nullable Share splitFrom) {
        this.label = label;
        this.holder = holder;
        this.splitFrom = splitFrom;
    }

    public long bytes() {
        return bytes;
    }

    public long objects() {
        return objects;
    }

    /** Returns all landmarks that reach it, in the order in which they did. */
    public List<Landmark> holders() {
        List<Landmark> holders = new ArrayList<>();
        for (Share share = this; share != null; share = share.splitFrom) {
            holders.add(share.holder);
        }
        return holders.reversed();
    }

    void add(long size, int count) {
        bytes += size;
        objects += count;
    }
}
