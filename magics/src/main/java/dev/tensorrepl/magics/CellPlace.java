package dev.tensorrepl.magics;

import static java.util.Objects.requireNonNullElse;

import dev.tensorrepl.memory.Place;
import dev.tensorrepl.session.Location;
import org.jspecify.annotations.Nullable;

/** A line of a cell, as the allocator records it. */
record CellPlace(Location location) implements Place {
    static @Nullable Place of(@Nullable Location location) {
        return location == null ? null : new CellPlace(location);
    }

    @Override
    public String label() {
        return location.toString();
    }

    @Override
    public String file() {
        return requireNonNullElse(location.cell().file(), "cell " + location.number());
    }

    @Override
    public int line() {
        return location.cell().file() == null ? location.cellLine() : location.fileLine();
    }

    @Override
    public String code() {
        return location.text();
    }
}
