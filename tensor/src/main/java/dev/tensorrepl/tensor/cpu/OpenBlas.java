package dev.tensorrepl.tensor.cpu;

import static java.lang.foreign.ValueLayout.JAVA_DOUBLE;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.tensorrepl.tensor.backend.Product;
import dev.tensorrepl.tensor.backend.ScalarType;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.SymbolLookup;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.List;
import java.util.Optional;

/**
 * OpenBLAS and its LAPACK, loaded on first use. It runs on the calling thread alone: its own threads would spin beside
 * {@code Workers}, and could not be interrupted.
 */
final class OpenBlas {
    private static final int ROW_MAJOR = 101;
    private static final int COLUMN_MAJOR = 102;
    private static final int AS_IS = 111;
    private static final int TRANSPOSED = 112;

    private final Routines floats;
    private final Routines doubles;

    /** The routines for one dtype. Each takes its factors as doubles. */
    private record Routines(MethodHandle gemm, MethodHandle gemv, MethodHandle gesv) {
        Routines(SymbolLookup library, String prefix, ValueLayout factor) {
            this(
                    bind(library, "cblas_" + prefix + "gemm", "iiiiiifpipifpi", factor),
                    bind(library, "cblas_" + prefix + "gemv", "iiiifpipifpi", factor),
                    bind(library, "LAPACKE_" + prefix + "gesv_work", "iiipippi", factor));
        }
    }

    private static final class Holder {
        static final Optional<OpenBlas> LOADED = OpenBlasFiles.load().map(OpenBlas::new);

        private Holder() {}
    }

    private OpenBlas(SymbolLookup library) {
        this.floats = new Routines(library, "s", JAVA_FLOAT);
        this.doubles = new Routines(library, "d", JAVA_DOUBLE);
        MethodHandle setThreads = bind(library, "openblas_set_num_threads", "i", JAVA_INT);
        call(() -> (int) setThreads.invokeExact(1));
    }

    /** Returns empty if it does not load here, or if the property {@code tensorrepl.openblas} is {@code false}. */
    static Optional<OpenBlas> get() {
        return "false".equals(System.getProperty("tensorrepl.openblas")) ? Optional.empty() : Holder.LOADED;
    }

    MatmulKernel.Tile tiles(Product product) {
        Routines routines = product.dtype() == ScalarType.FLOAT32 ? floats : doubles;
        Product.Storage a = product.storageOfA();
        Product.Storage b = product.storageOfB();
        int k = (int) product.k();
        int n = (int) product.n();
        int leading = (int) product.leadingOfOutput();
        double kept = product.adds() ? 1 : 0;
        if (n == 1) {
            int step = b.transposed() ? 1 : (int) b.leading();
            return (at, rows, _) ->
                    gemv(routines, a.transposed(), a, (int) rows, k, at[1], at[2], step, kept, at[0], leading);
        } else if (product.m() == 1) {
            int step = a.transposed() ? (int) a.leading() : 1;
            return (at, _, columns) ->
                    gemv(routines, !b.transposed(), b, (int) columns, k, at[2], at[1], step, kept, at[0], 1);
        }
        return (at, rows, columns) -> call(() -> (int) routines.gemm()
                .invokeExact(
                        ROW_MAJOR,
                        flag(a.transposed()),
                        flag(b.transposed()),
                        (int) rows,
                        (int) columns,
                        k,
                        1.0,
                        at[1],
                        (int) a.leading(),
                        at[2],
                        (int) b.leading(),
                        kept,
                        at[0],
                        leading));
    }

    /** Returns false if the matrix is singular. */
    boolean solve(ScalarType dtype, int n, int columns, long a, long b, long pivots) {
        MethodHandle gesv = (dtype == ScalarType.FLOAT32 ? floats : doubles).gesv();
        return call(() -> (int) gesv.invokeExact(COLUMN_MAJOR, n, columns, a, n, pivots, b, n)) == 0;
    }

    private static void gemv(
            Routines routines,
            boolean transposed,
            Product.Storage storage,
            int outputs,
            int k,
            long matrix,
            long vector,
            int step,
            double kept,
            long output,
            int outputStep) {
        int rows = transposed ? k : outputs;
        int columns = transposed ? outputs : k;
        call(() -> (int) routines.gemv()
                .invokeExact(
                        ROW_MAJOR,
                        flag(transposed),
                        rows,
                        columns,
                        1.0,
                        matrix,
                        (int) storage.leading(),
                        vector,
                        step,
                        kept,
                        output,
                        outputStep));
    }

    private static int flag(boolean transposed) {
        return transposed ? TRANSPOSED : AS_IS;
    }

    /**
     * Every handle returns an int, which means nothing where the C function returns nothing.
     *
     * @param parameters a letter for each: i for an int, p for a pointer, f for a factor
     */
    @SuppressWarnings("restricted")
    private static MethodHandle bind(SymbolLookup library, String name, String parameters, ValueLayout factor) {
        ValueLayout[] layouts = parameters
                .chars()
                .mapToObj(letter -> letter == 'i' ? JAVA_INT : letter == 'p' ? JAVA_LONG : factor)
                .toArray(ValueLayout[]::new);
        MethodHandle handle = Linker.nativeLinker()
                .downcallHandle(library.findOrThrow(name), FunctionDescriptor.of(JAVA_INT, layouts));
        List<Class<?>> widened = handle.type().parameterList().stream()
                .<Class<?>>map(type -> type == float.class ? double.class : type)
                .toList();
        return MethodHandles.explicitCastArguments(handle, MethodType.methodType(int.class, widened));
    }

    private interface Downcall {
        int run() throws Throwable;
    }

    private static int call(Downcall downcall) {
        try {
            return downcall.run();
        } catch (RuntimeException | Error e) {
            throw e;
        } catch (Throwable e) {
            throw new LinkageError("a call to OpenBLAS failed", e);
        }
    }
}
