package dev.tensorrepl.magics.memory;

import dev.tensorrepl.magics.fit.Fit;
import dev.tensorrepl.magics.fit.Remedies;
import dev.tensorrepl.magics.inspection.CellPlace;
import dev.tensorrepl.magics.inspection.Inspection;
import dev.tensorrepl.magics.inspection.ProcessWatch;
import dev.tensorrepl.magics.inspection.Recorders;
import dev.tensorrepl.magics.sources.MemReplay;
import dev.tensorrepl.magics.sources.OtherSources;
import dev.tensorrepl.memory.Allocator;
import dev.tensorrepl.memory.gc.HolderNames;
import dev.tensorrepl.session.Session;
import dev.tensorrepl.tensor.core.Backends;
import java.util.stream.Stream;

/** Gives a session its memory magics, and has the allocators report to it. */
public final class MemoryMagics {
    private MemoryMagics() {}

    /** The allocators are the process's, so they report to the session that was set up last. */
    public static void addTo(Session session) {
        Remedies remedies = new Remedies(session);
        Backends.forEach(backend -> {
            Allocator allocator = backend.allocator();
            allocator.setLocator(new CellPlace.Locator(session));
            allocator.setExplainer(shortage -> remedies.explain(allocator, shortage));
        });
        HolderNames.install(Inspection.holderNames(session));
        Recorders recorders = new Recorders();
        ProcessWatch process = new ProcessWatch(session);
        MemWatch watch = new MemWatch(recorders, process);
        session.setExplanations(process::explain);
        MemMark mark = new MemMark(process);
        Stream.of(recorders, remedies, watch, process, new HeapTrimmer()).forEach(session::observe);
        Stream.of(
                        new Why(process, remedies),
                        new MemInfo(),
                        new Gc(process),
                        new Del("%del", process),
                        new Whos(process),
                        new MemSummary(process),
                        mark,
                        new MemDiff(mark, process),
                        new Memit("%memit", recorders, process),
                        new Memit("%%memit", recorders, process),
                        new Fit("%%fit", remedies),
                        new Fit("%fit", remedies),
                        watch,
                        new MemTimeline(recorders),
                        new MemMap(),
                        new MemSnapshot(recorders, process),
                        new MemReplay(),
                        new Reset("%reset"),
                        new Del("/drop", process),
                        new Reset("/reset"))
                .map(OtherSources.forOneSession())
                .forEach(session::add);
    }
}
