package dev.tensorrepl.report.process;

import static java.util.Comparator.comparingDouble;
import static java.util.Comparator.comparingLong;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.memory.Place;
import dev.tensorrepl.memory.gc.JavaHeap;
import dev.tensorrepl.memory.host.CHeap;
import dev.tensorrepl.memory.host.SystemMemory;
import dev.tensorrepl.report.ProcessReport.Growth;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.OptionalLong;
import java.util.function.Supplier;

/** What the process took before the program began, and the places at which its C heap has grown since. */
public final class Baseline {
    private static final int MAX_PLACES = 1_000;
    private static final long NOISE = 256 * Bytes.KIB;

    final long heap;
    final long resident;
    final OptionalLong cHeap;
    private final List<Growth> growth = new ArrayList<>();
    private long lastInUse;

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

    /** For a program that has been running for a while. */
    public static Baseline unknown() {
        return new Baseline(0, 0, OptionalLong.empty());
    }

    public long resident() {
        return resident;
    }

    /** Puts what has changed since the last call down to a place. */
    public synchronized void note(Supplier<Place> place) {
        long inUse = CHeap.usage().map(CHeap.Usage::inUse).orElse(0L);
        long change = inUse - lastInUse;
        if (Math.abs(change) < NOISE) {
            return;
        }
        lastInUse = inUse;
        if (change < 0) {
            takeOut(growth, -change);
        } else {
            growth.add(new Growth(place.get(), change));
        }
        if (growth.size() > MAX_PLACES) {
            growth.remove(Collections.min(growth, comparingLong(Growth::bytes)));
        }
    }

    /** The largest first, without the growth that blocks of these sizes explain. */
    synchronized List<Growth> growthBesides(List<Long> owned) {
        List<Growth> left = new ArrayList<>(growth);
        owned.forEach(bytes -> takeOut(left, bytes));
        left.sort(comparingLong(each -> -each.bytes()));
        return left;
    }

    /** Addresses are not known, so bytes are taken to be of the place whose growth is nearest to them in size. */
    private static void takeOut(List<Growth> from, long bytes) {
        for (long left = bytes; left >= NOISE && !from.isEmpty(); ) {
            long wanted = left;
            Growth nearest =
                    Collections.min(from, comparingDouble(each -> Math.abs(Math.log((double) each.bytes() / wanted))));
            int index = from.indexOf(nearest);
            left -= nearest.bytes();
            if (-left < NOISE) {
                from.remove(index);
            } else {
                from.set(index, new Growth(nearest.place(), -left));
            }
        }
    }
}
