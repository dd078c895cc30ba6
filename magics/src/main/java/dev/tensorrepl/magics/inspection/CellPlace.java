package dev.tensorrepl.magics.inspection;

import static java.util.Objects.requireNonNullElse;

import dev.tensorrepl.memory.Place;
import dev.tensorrepl.session.Session;
import dev.tensorrepl.session.source.CallSite;
import dev.tensorrepl.session.source.Location;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A line of a cell, as the allocator records it. */
public record CellPlace(CallSite site) implements Place {
    /** Gives a loop the same object each time, since the allocator's history keeps what it is given. */
    public static final class Locator implements Supplier<@Nullable Place> {
        private final Session session;
        private final @Nullable CellPlace[] recent = new CellPlace[64];

        public Locator(Session session) {
            this.session = session;
        }

        @Override
        @SuppressWarnings("ReferenceEquality")
        public @Nullable Place get() {
            CallSite site = session.here();
            if (site == null) {
                return null;
            }
            int slot = System.identityHashCode(site) & (recent.length - 1);
            CellPlace place = recent[slot];
            if (place == null || place.site != site) {
                place = new CellPlace(site);
                recent[slot] = place;
            }
            return place;
        }
    }

    @Override
    public String label() {
        return site.location().toString();
    }

    @Override
    public String file() {
        Location location = site.location();
        return requireNonNullElse(location.cell().file(), "cell " + location.number());
    }

    @Override
    public int line() {
        Location location = site.location();
        return location.cell().file() == null ? location.cellLine() : location.fileLine();
    }

    @Override
    public String code() {
        return site.location().text();
    }

    @Override
    public @Nullable Place caller() {
        return site.caller() == null ? null : new CellPlace(site.caller());
    }
}
