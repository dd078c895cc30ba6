package dev.tensorrepl.magics;

import dev.tensorrepl.memory.Allocator;
import dev.tensorrepl.memory.OutOfDeviceMemoryException;
import dev.tensorrepl.session.Frontend;
import dev.tensorrepl.session.Preloaded;
import dev.tensorrepl.session.Session;
import dev.tensorrepl.tensor.DType;
import dev.tensorrepl.tensor.DeviceMemory;
import dev.tensorrepl.tensor.Tensor;
import dev.tensorrepl.tensor.TensorFiles;
import dev.tensorrepl.tensor.Tensors;
import dev.tensorrepl.tensor.backend.Backends;
import dev.tensorrepl.tensor.backend.Internals;
import dev.tensorrepl.tensor.files.LoadListener;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** Makes sessions that have the tensor API and its magics. */
public final class TensorSession {
    private static final List<String> IMPORTS = List.of(
            Prelude.class.getName(),
            "static " + Prelude.class.getName() + ".*",
            "dev.tensorrepl.tensor.*",
            OutOfDeviceMemoryException.class.getName(),
            "static " + Tensors.class.getName() + ".*",
            "static " + TensorFiles.class.getName() + ".*",
            "static " + DType.class.getName() + ".*",
            "static " + DeviceMemory.class.getName() + ".*");

    private TensorSession() {}

    private static void warmUp(Consumer<String> compiler) {
        List.of("var a = randn(3, 4);", "a.mul(.5).add(1).sum(0)", "for (int i = 0; i < 2; i++) a = a.exp();")
                .forEach(compiler);
        Internals.get().warmUp();
    }

    /** The allocators are the process's, so they report to the session that was opened last. */
    public static Session open(Frontend frontend) {
        Session session = new Session(
                frontend,
                new Preloaded(
                        IMPORTS,
                        List.of(Prelude.class, Tensor.class, Allocator.class, Session.class),
                        new TensorOwnership(),
                        TensorSession::warmUp));
        Prelude.presenter = session.presenter();
        session.presenter().setRichForm(TensorTable::of);
        LoadListener.install((file, start) -> new LoadProgress(file, start, session.presenter()));
        Libraries libraries = new Libraries();
        Backends.forEach(backend -> {
            backend.allocator().setLocator(new CellPlace.Locator(session));
            backend.allocator().setExplainer(new OutOfMemoryReport(session, backend.allocator()));
        });
        Recorders recorders = new Recorders(session);
        session.observe(recorders);
        MemWatch watch = new MemWatch(recorders);
        session.observe(watch);
        session.observe(new HeapTrimmer());
        MemMark mark = new MemMark();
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
                        new Config(),
                        new Devices(),
                        new Time("%time"),
                        new Time("%%time"),
                        new Timeit("%timeit"),
                        new Timeit("%%timeit"),
                        new Load("%load"),
                        new Reset("%reset"),
                        new Maven("%maven", libraries),
                        new MavenRepo("%mavenRepo", libraries),
                        new LoadFromPom("%loadFromPOM", libraries),
                        new LoadFromPom("%%loadFromPOM", libraries),
                        new Jars("%jars"),
                        new Jars("%classpath"),
                        new Help("%help"),
                        new Help("/help"),
                        new Del("/drop"),
                        new Load("/open"),
                        new Reset("/reset"))
                .forEach(session::add);
        Map.of("%addMavenDependency", "%maven", "%addMavenDependencies", "%maven", "%addMavenRepo", "%mavenRepo")
                .forEach(session::alias);
        return session;
    }
}
