package dev.tensorrepl.session.source;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A line that a thread is in, and how it got there.
 *
 * @param caller the line that called the method or lambda around this one, if that is another line of a cell
 */
public record CallSite(Location location, @Nullable CallSite caller) {
    /** Takes lines from the innermost outwards. Returns null if there is none. */
    public static @Nullable CallSite of(List<Location> lines) {
        CallSite site = null;
        for (Location line : lines.reversed()) {
            if (site == null || !site.location.equals(line)) {
                site = new CallSite(line, site);
            }
        }
        return site;
    }
}
