package dev.tensorrepl.magics.memory;

import dev.tensorrepl.magics.inspection.CellPlace;
import dev.tensorrepl.magics.inspection.Inspection;
import dev.tensorrepl.magics.inspection.Recorders;
import dev.tensorrepl.memory.Allocator;
import dev.tensorrepl.session.Session;
import dev.tensorrepl.tensor.core.Backends;
import java.util.stream.Stream;

/** Gives a session its memory magics, and has the allocators report to it. */
public final class MemoryMagics {
    private MemoryMagics() {}

    /** The allocators are the process's, so they report to the session that was set up last. */
    public static void addTo(Session session) {
        Backends.forEach(backend -> {
            Allocator allocator = backend.allocator();
            allocator.setLocator(new CellPlace.Locator(session));
            allocator.setExplainer(shortage -> Inspection.explain(session, allocator, shortage));
        });
        Recorders recorders = new Recorders(session);
        MemWatch watch = new MemWatch(recorders);
        MemMark mark = new MemMark();
        Stream.of(recorders, watch, new HeapTrimmer()).forEach(session::observe);
        Stream.of(
                        new Why(),
                        new MemInfo(),
                        new Gc(),
                        new Del("%del"),
                        new Whos(),
                        new MemSummary(),
                        mark,
                        new MemDiff(mark),
                        new Memit("%memit", recorders),
                        new Memit("%%memit", recorders),
                        watch,
                        new MemTimeline(recorders),
                        new MemMap(),
                        new MemSnapshot(recorders),
                        new Reset("%reset"),
                        new Del("/drop"),
                        new Reset("/reset"))
                .forEach(session::add);
    }
}
