package dev.tensorrepl.launcher.support;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import dev.tensorrepl.magics.TensorSession;
import dev.tensorrepl.memory.Allocator;
import dev.tensorrepl.memory.gc.FullCollection;
import dev.tensorrepl.memory.gc.JavaHeap;
import dev.tensorrepl.memory.policy.Policy;
import dev.tensorrepl.repl.Console;
import dev.tensorrepl.repl.SlashCommands;
import dev.tensorrepl.session.Session;
import dev.tensorrepl.session.source.Cell;
import dev.tensorrepl.session.source.CellFailure;
import dev.tensorrepl.tensor.DeviceMemory;
import dev.tensorrepl.tensor.Tensors;
import dev.tensorrepl.tensor.repl.Internals;
import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.extension.AfterAllCallback;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.BeforeEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/** A session that a test types at as a user would. It is fresh unless shared, and the allocator is clean before and after. */
public final class Repl implements BeforeEachCallback, AfterEachCallback, AfterAllCallback {
    private static final Allocator ALLOCATOR = Internals.backend(Tensors.cpu()).allocator();
    private static final long LIMIT = ALLOCATOR.limit();

    private final ByteArrayOutputStream output = new ByteArrayOutputStream();
    private final PrintStream stream = new PrintStream(output, true, UTF_8);
    private PrintStream realOut;
    private Session session;
    private final boolean interactive;
    private final boolean shared;

    public Repl() {
        this(false);
    }

    public Repl(boolean interactive) {
        this(interactive, false);
    }

    private Repl(boolean interactive, boolean shared) {
        this.interactive = interactive;
        this.shared = shared;
    }

    /**
     * One session for all tests of a class, to be kept in a static field. What a test declares is deleted after it. This
     * suits tests that change no setting, and depend on neither the cells' numbers nor the rest of the Java heap.
     */
    public static Repl shared() {
        return new Repl(false, true);
    }

    @Override
    public void beforeEach(ExtensionContext context) {
        if (!shared) {
            // Reports tell of what a collection returns, which must not be the garbage of other tests.
            JavaHeap.shrinkingIn(FullCollection::run);
        }
        ALLOCATOR.collect();
        ALLOCATOR.releaseCache();
        DeviceMemory.resetPeakMemoryStats();
        realOut = System.out;
        System.setOut(stream);
        if (session == null) {
            session = TensorSession.open(new Console(stream, stream, interactive));
            SlashCommands.all().forEach(session::add);
        }
    }

    @Override
    public void afterEach(ExtensionContext context) {
        System.setOut(realOut);
        if (shared) {
            session.drop(session.names());
        } else {
            close();
        }
        ALLOCATOR.setLimit(LIMIT);
        ALLOCATOR.capture().blocks().forEach(block -> ALLOCATOR.unlock(block.address()));
        ALLOCATOR.collect();
        ALLOCATOR.releaseCache();
        assertThat(ALLOCATOR.capture().reserved()).as("reserved after the test").isZero();
        ALLOCATOR.setPolicy(Policy.named("default", ALLOCATOR.source().pageSize()));
    }

    @Override
    public void afterAll(ExtensionContext context) {
        if (session != null) {
            close();
        }
    }

    private void close() {
        session.close();
        session = null;
    }

    public Session session() {
        return session;
    }

    /** All that some cells print and show. None of them may fail. */
    public String run(String cells) {
        output.reset();
        for (Cell cell : session.split(cells, null, 1)) {
            assertThat(session.run(cell).map(CellFailure::report))
                    .as(cell.source())
                    .isEmpty();
        }
        return output.toString(UTF_8).stripTrailing();
    }

    /** All that some cells show, failures too, without colours. */
    public String type(String cells) {
        return printedBy(() -> session.split(cells, null, 1).forEach(session::run));
    }

    public String printedBy(Runnable work) {
        output.reset();
        work.run();
        return output.toString(UTF_8).replaceAll("\033\\[[\\d;]*m", "");
    }

    /** The report of a cell that must fail. */
    public String fail(String source) {
        List<Cell> cells = session.split(source, null, 1);
        assertThat(cells).hasSize(1);
        return session.run(cells.getFirst())
                .orElseThrow(() -> new AssertionError("succeeded: " + source))
                .report();
    }

    public JsonObject json(String magic) {
        return JsonParser.parseString(run(magic + " --json")).getAsJsonObject();
    }

    /** Runs a cell that prints "running", interrupts it then, and returns its report. */
    public String interrupt(String source) {
        output.reset();
        CompletableFuture<Void> interrupter = CompletableFuture.runAsync(
                () -> {
                    Await.until(() -> output.toString(UTF_8).contains("running"));
                    session.interrupt();
                },
                task -> Thread.ofPlatform().daemon().start(task));
        String report = fail(source);
        interrupter.join();
        return report;
    }
}
