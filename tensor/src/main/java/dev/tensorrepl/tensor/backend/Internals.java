package dev.tensorrepl.tensor.backend;

import dev.tensorrepl.memory.Buffer;
import dev.tensorrepl.tensor.Tensor;
import java.lang.reflect.Constructor;
import java.util.Set;
import java.util.function.Consumer;

/** What the tensor package does for the REPL without having it in its API. */
public abstract class Internals {
    /** Besides those that end in {@code _}. */
    private static final Set<String> RETURN_OLD = Set.of("to", "contiguous", "lock", "unlock", "grad");

    private static final class Holder {
        static final Internals INSTANCE = load();

        private Holder() {}
    }

    protected Internals() {}

    public static Internals get() {
        return Holder.INSTANCE;
    }

    /** Whether a public method of this name may return a tensor that existed before. Any other returns a new object. */
    public static boolean mayReturnOld(String method) {
        return method.endsWith("_") || RETURN_OLD.contains(method);
    }

    /** For a result that provably nothing refers to. Frees it now, unless a view or a graph has ever been on it. */
    public abstract void release(Tensor dead);

    /** Notes that this thread is putting a new result into a variable that any thread can read. */
    public abstract void adopt(Tensor result);

    /**
     * Notes a read from such a variable. Returns false if the tensor has just been {@link #replaced} and freed.
     *
     * @param briefly whether the reader forgets it before it can assign to any variable
     */
    public abstract boolean read(Tensor value, boolean briefly);

    /** Releases the former value of a variable, if this thread adopted it, and it was only read briefly and only here. */
    public abstract void replaced(Tensor old);

    /** Which may be closed. */
    public abstract Buffer bufferOf(Tensor tensor);

    /**
     * Passes on what a tensor or a node of an autograd graph refers to, besides a buffer. Returns false for any other
     * object. It is safe beside threads that change the graph, though it may then miss a reference.
     *
     * @param gradient gets a parameter's node, and that node's gradient
     * @param graph gets all else
     */
    public abstract boolean forEachReference(Object object, Consumer<Object> gradient, Consumer<Object> graph);

    /** Gets the commonest kernels of the CPU compiled. It allocates no tensor, so it shows in no figure. */
    public abstract void warmUp();

    /** By name, since a public class there would be imported into every cell. */
    private static Internals load() {
        try {
            Constructor<? extends Internals> constructor = Class.forName(Tensor.class.getPackageName() + ".ReplSupport")
                    .asSubclass(Internals.class)
                    .getDeclaredConstructor();
            constructor.setAccessible(true);
            return constructor.newInstance();
        } catch (ReflectiveOperationException e) {
            throw new LinkageError("ReplSupport", e);
        }
    }
}
