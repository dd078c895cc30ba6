package dev.tensorrepl.magics.cells;

import dev.tensorrepl.session.jshell.Agent;
import dev.tensorrepl.session.runtime.CellLoader;
import dev.tensorrepl.session.runtime.Ownership;
import dev.tensorrepl.tensor.Tensor;
import dev.tensorrepl.tensor.counting.Counts;
import dev.tensorrepl.tensor.weaving.Borrowers;
import dev.tensorrepl.tensor.weaving.CountingAgent;
import dev.tensorrepl.tensor.weaving.CountingWeaver;
import java.lang.constant.ClassDesc;
import java.util.concurrent.atomic.AtomicBoolean;

/** Has cells, and the libraries that users add, count their references to tensors. */
public final class TensorOwnership implements Ownership {
    private static final CountingWeaver WEAVER = new CountingWeaver(Borrowers.USUAL
            .with("dev/tensorrepl/magics/Prelude", "print println")
            .with(Probe.class.getName().replace('.', '/'), "consume"));

    private static final AtomicBoolean WEAVES_LIBRARIES = new AtomicBoolean();

    @Override
    public ClassDesc type() {
        return ClassDesc.of(Tensor.class.getName());
    }

    @Override
    public Class<?> hooks() {
        return Counts.class;
    }

    @Override
    public byte[] weave(byte[] cell, ClassLoader loader) {
        return WEAVER.weaveCell(cell, loader);
    }

    /** Not before it is needed, since a transformer slows the loading of every class. */
    @Override
    public void weaveLibraries() {
        if (!WEAVES_LIBRARIES.getAndSet(true)) {
            Agent.instrumentation()
                    .ifPresent(agent -> agent.addTransformer(new CountingAgent(
                            (loader, name) -> loader instanceof CellLoader && !name.startsWith("REPL/"))));
        }
    }

    @Override
    public void releaseResult() {
        Counts.show(null);
    }
}
