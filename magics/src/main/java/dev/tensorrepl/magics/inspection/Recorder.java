package dev.tensorrepl.magics.inspection;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.memory.Allocator;
import dev.tensorrepl.memory.Capture;
import dev.tensorrepl.memory.Curve;
import dev.tensorrepl.memory.Stat;
import dev.tensorrepl.session.Session;
import dev.tensorrepl.session.source.Cell;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeMap;

/** Keeps the allocator's curve for each of the latest cells. */
public final class Recorder {
    private static final int KEPT_CELLS = 1_000;

    /** Collections between cells may take a tenth of the time, saved up to this much. */
    private static final long MAX_CREDIT_NANOS = Duration.ofMillis(500).toNanos();

    private final Session session;
    private final Allocator allocator;
    private final NavigableMap<Integer, List<Curve>> curves = new TreeMap<>();
    private final Set<Peak> open = new HashSet<>();
    private long creditNanos = MAX_CREDIT_NANOS;
    private long creditedAt = System.nanoTime();

    /** The most allocated and reserved bytes between {@link #start} and {@link Peak#stop}. */
    public final class Peak {
        public long allocatedAtStart;
        public long allocated;
        public long reserved;

        /** Returns the curve's last piece, which ends at the true figures of now. */
        public Curve stop() {
            Inspection.collect(session, allocator);
            Curve last = record();
            open.remove(this);
            return last;
        }
    }

    Recorder(Session session, Allocator allocator, int cellNumber) {
        this.session = session;
        this.allocator = allocator;
        curves.put(cellNumber, new ArrayList<>());
    }

    void started(int number, Cell cell) {
        if (!cell.isMagic()) {
            collectIfCheap();
        }
        Curve idle = take();
        // Time at the prompt is left out, unless another thread allocated in it.
        boolean rose = idle.peakAllocated() > idle.allocated().getFirst();
        List<Curve> last = curves.lastEntry().getValue();
        // A cell that runs others, as %load does, has no curve yet.
        if (rose || last.isEmpty()) {
            last.add(idle);
        }
        curves.put(number, new ArrayList<>());
        if (curves.size() > KEPT_CELLS) {
            curves.pollFirstEntry();
        }
    }

    /** One for each cell, up to this moment. Dead buffers are freed first. */
    public List<Capture.Phase> phases() {
        Inspection.collect(session, allocator);
        record();
        return curves.entrySet().stream()
                .map(cell -> new Capture.Phase(cell.getKey(), cell.getValue()))
                .toList();
    }

    public Peak start() {
        Inspection.collect(session, allocator);
        Peak peak = new Peak();
        peak.allocatedAtStart = record().allocatedAtEnd();
        open.add(peak);
        return peak;
    }

    Curve record() {
        Curve curve = take();
        curves.lastEntry().getValue().add(curve);
        return curve;
    }

    private Curve take() {
        Curve curve = allocator.takeCurve();
        for (Peak peak : open) {
            peak.allocated = Math.max(peak.allocated, curve.peakAllocated());
            peak.reserved = Math.max(peak.reserved, curve.peakReserved());
        }
        return curve;
    }

    /** So that what a cell let go of is gone from the next one's curve. */
    private void collectIfCheap() {
        long now = System.nanoTime();
        creditNanos = Math.min(MAX_CREDIT_NANOS, creditNanos + (now - creditedAt) / 10);
        creditedAt = now;
        if (creditNanos > 0 && allocator.current(Stat.ALLOCATED_BYTES) >= Bytes.MIB) {
            allocator.collect();
            creditNanos -= System.nanoTime() - now;
        }
    }
}
