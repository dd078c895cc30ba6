package dev.tensorrepl.report.process;

import static java.util.Comparator.comparingDouble;
import static java.util.Comparator.comparingLong;
import static java.util.stream.Collectors.toCollection;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.memory.Capture;
import dev.tensorrepl.memory.Peak;
import dev.tensorrepl.memory.Place;
import dev.tensorrepl.memory.gc.JavaHeap;
import dev.tensorrepl.memory.host.CHeap;
import dev.tensorrepl.memory.host.SystemMemory;
import dev.tensorrepl.report.Finding;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.OptionalLong;
import java.util.Set;
import java.util.function.Supplier;

/** What the process took before the program began, and the places at which its C heap has grown since. */
public final class Baseline {
    private static final int MAX_PLACES = 1_000;
    private static final long NOISE = 256 * Bytes.KIB;

    final long heap;
    final long resident;
    final OptionalLong cHeap;
    private final List<Peak.Part> growth = new ArrayList<>();
    private long lastInUse;

    /** The lines that made owners of native memory. */
    public final OwnerSites sites = new OwnerSites();

    private Baseline(long heap, long resident, OptionalLong cHeap) {
        this.heap = heap;
        this.resident = resident;
        this.cHeap = cHeap;
        this.lastInUse = cHeap.orElse(0);
    }

    public static Baseline now() {
        return new Baseline(
                JavaHeap.used(),
                new SystemMemory().resident().orElse(0),
                CHeap.usage().stream().mapToLong(CHeap.Usage::inUse).findAny());
    }

    /** Returns the baseline for a program that has been running for a while. */
    public static Baseline unknown() {
        return new Baseline(0, 0, OptionalLong.empty());
    }

    public long resident() {
        return resident;
    }

    /** Puts what has changed since the last call down to a place, and returns that change. */
    public synchronized long note(Supplier<Place> place) {
        long inUse = CHeap.inUse();
        long change = inUse - lastInUse;
        if (Math.abs(change) < NOISE) {
            return 0;
        }
        lastInUse = inUse;
        if (change < 0) {
            takeOut(growth, -change);
        } else {
            growth.add(new Peak.Part(place.get(), change, 1));
        }
        if (growth.size() > MAX_PLACES) {
            growth.remove(Collections.min(growth, comparingLong(Peak.Part::size)));
        }
        return change;
    }

    /** Returns where the C heap grew, the most first, without the growth that some findings explain. */
    synchronized List<Peak.Part> growthBesides(List<Finding> owned) {
        List<Peak.Part> left = new ArrayList<>(growth);
        List<Long> unplaced = new ArrayList<>();
        for (Finding finding : owned) {
            Set<Place> cells = sites.cellsOf(finding);
            List<Peak.Part> own =
                    left.stream().filter(part -> cells.contains(part.madeAt())).collect(toCollection(ArrayList::new));
            unplaced.add(finding.bytes() - Capture.size(own));
            left.removeAll(own);
            takeOut(own, finding.bytes());
            left.addAll(own);
        }
        unplaced.forEach(bytes -> takeOut(left, bytes));
        left.sort(comparingLong(each -> -each.size()));
        return left;
    }

    /** Addresses are not known, so bytes are taken to be of the place whose growth is nearest to them in size. */
    private static void takeOut(List<Peak.Part> from, long bytes) {
        for (long left = bytes; left >= NOISE && !from.isEmpty(); ) {
            long wanted = left;
            Peak.Part nearest =
                    Collections.min(from, comparingDouble(each -> Math.abs(Math.log((double) each.size() / wanted))));
            int index = from.indexOf(nearest);
            left -= nearest.size();
            if (-left < NOISE) {
                from.remove(index);
            } else {
                from.set(index, new Peak.Part(nearest.madeAt(), -left, 1));
            }
        }
    }
}
