package dev.tensorrepl.session.runtime;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.invoke.MutableCallSite;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.ForkJoinTask;

/** What is woven into the code of cells. Public only because that code calls it. */
public final class Safepoint {
    private static final MethodHandle PASS = MethodHandles.empty(MethodType.methodType(void.class));

    /** The JIT compiles a poll to nothing while this leads to {@link #PASS}, and recompiles when it changes. */
    private static final MutableCallSite GATE = new MutableCallSite(PASS);

    private static final MethodHandle POLL = GATE.dynamicInvoker();
    private static final Set<CellThread> STOPPING = ConcurrentHashMap.newKeySet();

    private static volatile boolean keepsProcess;

    private Safepoint() {}

    /** Unwinds a cell that asked to end the process. */
    static final class Exit extends Error {
        private static final long serialVersionUID = 1;

        Exit(int status) {
            super("System.exit(" + status + ")");
        }
    }

    /** Unwinds a cell that the user stopped. */
    static final class Stop extends Error {
        private static final long serialVersionUID = 1;
    }

    /** Called on entry to each method and before each jump back. */
    public static void poll() throws Throwable {
        POLL.invokeExact();
    }

    /** Called on entry to a method. Returns the sites of its callers, as {@link CellThread#sites} packs them. */
    public static long enter() {
        return Thread.currentThread() instanceof CellThread thread ? thread.sites : CellThread.NO_SITES;
    }

    /** Called before each call that a method makes, so that its line is known without a stack walk. */
    public static void at(int site, long callers) {
        leave((callers << CellThread.SITE_BITS) | site);
    }

    /** Notes the line in top-level code, which has no callers. */
    public static void at(int site) {
        leave(site);
    }

    /** Called when a method ends, with what {@link #enter} returned. */
    public static void leave(long sites) {
        if (Thread.currentThread() instanceof CellThread thread) {
            thread.sites = sites;
        }
    }

    /** Stands in for {@link System#exit}. */
    public static void exit(int status) {
        exit(Runtime.getRuntime(), status);
    }

    public static void exit(Runtime runtime, int status) {
        if (keepsProcess) {
            throw new Exit(status);
        }
        runtime.exit(status);
    }

    public static boolean keepsProcess() {
        return keepsProcess;
    }

    public static void keepProcess() {
        keepsProcess = true;
    }

    static synchronized void stop(CellThread thread) {
        STOPPING.add(thread);
        try {
            GATE.setTarget(MethodHandles.lookup().findStatic(Safepoint.class, "check", PASS.type()));
        } catch (ReflectiveOperationException e) {
            throw new LinkageError("check", e);
        }
        MutableCallSite.syncAll(new MutableCallSite[] {GATE});
    }

    static synchronized void resume(CellThread thread) {
        if (STOPPING.remove(thread) && STOPPING.isEmpty()) {
            GATE.setTarget(PASS);
        }
    }

    /** The common pool runs the stopped cell's parallel streams. */
    static void check() {
        Thread thread = Thread.currentThread();
        if (thread instanceof CellThread cell
                ? STOPPING.contains(cell)
                : ForkJoinPool.commonPool().equals(ForkJoinTask.getPool())
                        && STOPPING.stream().anyMatch(stopped -> !stopped.abandoned)) {
            throw new Stop();
        }
    }
}
