package dev.tensorrepl.magics;

import static java.util.Objects.requireNonNullElse;

import dev.tensorrepl.memory.Place;
import dev.tensorrepl.session.Location;
import dev.tensorrepl.session.Session;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A line of a cell, as the allocator records it. */
record CellPlace(Location location) implements Place {
    /** Gives a loop the same object each time, since the allocator's history keeps what it is given. */
    static final class Locator implements Supplier<@Nullable Place> {
        private final Session session;
        private final @Nullable CellPlace[] recent = new CellPlace[64];

        Locator(Session session) {
            this.session = session;
        }

        @Override
        @SuppressWarnings("ReferenceEquality")
        public @Nullable Place get() {
            Location location = session.here();
            if (location == null) {
                return null;
            }
            int slot = System.identityHashCode(location) & (recent.length - 1);
            CellPlace place = recent[slot];
            if (place == null || place.location != location) {
                place = new CellPlace(location);
                recent[slot] = place;
            }
            return place;
        }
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
