package dev.tensorrepl.magics.general;

import dev.tensorrepl.common.Words;
import dev.tensorrepl.display.Display;
import dev.tensorrepl.magics.cells.Code;
import dev.tensorrepl.session.Magic;
import dev.tensorrepl.session.MagicCall;
import dev.tensorrepl.session.Session;
import dev.tensorrepl.session.source.Cell;
import dev.tensorrepl.tensor.Tensors;
import java.util.function.LongSupplier;

/** Times one run. */
record Time(String name) implements Magic {
    @Override
    public Usage usage() {
        return new Usage(
                name,
                name.startsWith("%%") ? "" : "CODE",
                "Runs " + Code.what(name) + " once, and shows the time",
                "Compiling is not counted. A first call is slower than later ones; %timeit shows those.");
    }

    @Override
    public boolean takesJava() {
        return true;
    }

    @Override
    public Display run(MagicCall call, Session session) {
        Tensors.synchronize();
        long nanos = 0;
        for (Cell cell : Code.cells(call, session)) {
            LongSupplier clock = cell.isMagic() ? System::nanoTime : session::runningNanos;
            long before = clock.getAsLong();
            session.runAsPart(cell);
            nanos += clock.getAsLong() - before;
        }
        return Display.text("Wall time: " + Words.duration((double) (nanos + nanosToFinish())));
    }

    /** Waits for the ops that are still running on a GPU. */
    private static long nanosToFinish() {
        long start = System.nanoTime();
        Tensors.synchronize();
        return System.nanoTime() - start;
    }
}
