package dev.tensorrepl.magics;

import dev.tensorrepl.display.Display;
import dev.tensorrepl.magics.cells.TensorOwnership;
import dev.tensorrepl.magics.cells.TensorTable;
import dev.tensorrepl.magics.classpath.ClassPathMagics;
import dev.tensorrepl.magics.general.GeneralMagics;
import dev.tensorrepl.magics.memory.MemoryMagics;
import dev.tensorrepl.magics.progress.LoadProgress;
import dev.tensorrepl.magics.python.PythonHints;
import dev.tensorrepl.memory.Allocator;
import dev.tensorrepl.memory.OutOfDeviceMemoryException;
import dev.tensorrepl.nn.Functions;
import dev.tensorrepl.nn.Layer;
import dev.tensorrepl.session.Frontend;
import dev.tensorrepl.session.Preloaded;
import dev.tensorrepl.session.Session;
import dev.tensorrepl.session.jshell.Variable;
import dev.tensorrepl.tensor.DType;
import dev.tensorrepl.tensor.DeviceMemory;
import dev.tensorrepl.tensor.Tensor;
import dev.tensorrepl.tensor.TensorFiles;
import dev.tensorrepl.tensor.Tensors;
import dev.tensorrepl.tensor.core.Checkpoint;
import dev.tensorrepl.tensor.cpu.WarmUp;
import dev.tensorrepl.tensor.files.io.LoadListener;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;

/** Makes sessions that have the tensor API and its magics. */
public final class TensorSession {
    private static final List<String> IMPORTS = List.of(
            Prelude.class.getName(),
            "static " + Prelude.class.getName() + ".*",
            "dev.tensorrepl.tensor.*",
            "dev.tensorrepl.nn.*",
            OutOfDeviceMemoryException.class.getName(),
            "static " + Tensors.class.getName() + ".*",
            "static " + Functions.class.getName() + ".*",
            "static " + TensorFiles.class.getName() + ".*",
            "static " + DType.class.getName() + ".*",
            "static " + DeviceMemory.class.getName() + ".*");

    private TensorSession() {}

    /** Call as early as possible, since the command line and JShell take a second to start, on one core. */
    public static void warmUpKernels() {
        Thread.ofPlatform().daemon().name("warm-up").start(WarmUp::run);
    }

    private static void warmUp(Consumer<String> compiler) {
        List.of("var a = randn(3, 4);", "a.mul(.5).add(1).sum(0)", "for (int i = 0; i < 2; i++) a = a.exp();")
                .forEach(compiler);
    }

    public static Session open(Frontend frontend) {
        List<Class<?>> modules =
                List.of(Prelude.class, Tensor.class, Layer.class, Allocator.class, Session.class, Display.class);
        Session session =
                new Session(frontend, new Preloaded(IMPORTS, modules, new TensorOwnership(), TensorSession::warmUp));
        Prelude.presenter = session.presenter();
        session.presenter().setRichForm(TensorTable::of);
        LoadListener.install((file, start) -> new LoadProgress(file, start, session.presenter()));
        session.setHints(source -> PythonHints.of(source, session.completion()::typeOf));
        Checkpoint.watchVariables(() -> hashes(session));
        MemoryMagics.addTo(session);
        GeneralMagics.addTo(session);
        ClassPathMagics.addTo(session);
        return session;
    }

    /** They run none of the user's code, and keep no value alive. */
    private static Map<String, Integer> hashes(Session session) {
        Map<String, Integer> hashes = new LinkedHashMap<>();
        for (Variable variable : session.variables()) {
            if (variable.hasValue() && !variable.isResult()) {
                hashes.put(
                        variable.name(),
                        variable.isPlain()
                                ? Objects.hashCode(variable.peek())
                                : System.identityHashCode(variable.peek()));
            }
        }
        return hashes;
    }
}
