package dev.tensorrepl.tensor.cpu.loop;

import dev.tensorrepl.tensor.backend.Expr;
import dev.tensorrepl.tensor.backend.Formula;
import dev.tensorrepl.tensor.backend.Operand;
import dev.tensorrepl.tensor.backend.ScalarType;
import java.util.Arrays;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * The loops for one signature. Vector API code is very slow until C2 has compiled it, so a kernel starts on its scalar
 * loop and switches once {@link Warmer} has a vector loop up to speed. Both give the same bits.
 */
public final class CompiledLoop {
    // Compiling a vector loop takes a core for about 0.1 s, and loading the Vector API for 0.5 s. Each waits until
    // scalar loops have lost about that much, so that a short script pays for neither. Work is elements times steps.
    private static final long WORK_WORTH_WARMING = 1 << 24;
    private static final long WORK_WORTH_THE_API = 3L << 29;

    // A kernel that more than one op has used is likely in a loop, where more work will come to pay for the API.
    private static final int USES_OF_A_LOOP = 2;

    private static final Map<Signature, CompiledLoop> KERNELS = new ConcurrentHashMap<>();

    /** By a hash of formula and key. Entries replace each other, and updates may race. */
    private static final @Nullable CompiledLoop[] RECENT = new CompiledLoop[1 << 10];

    private static long allScalarWork;

    private final long key;
    private final Signature signature;
    private final Loop scalar;
    private final long steps;
    private final AtomicBoolean warming = new AtomicBoolean();
    private volatile @Nullable Wide wide;

    // Only hints, like the count of all kernels, so updates may race.
    private long scalarWork;
    private int uses;

    private record Wide(Loop loop, int lanes) {}

    private CompiledLoop(Signature signature, long key) {
        this.key = key;
        this.signature = signature;
        this.scalar = LoopCompiler.compile(signature, 1);
        this.steps = 1
                + Series.expand(signature.formula().expr(), signature.compute()).nodes().stream()
                        .filter(node -> !(node instanceof Expr.Input))
                        .count();
    }

    /** The kernel for operands that advance by these strides along a run. Operand 0 is the output. */
    public static CompiledLoop of(Formula formula, ScalarType compute, Operand[] operands, long[] strides) {
        long key = Signature.start(compute);
        for (int k = 0; k < operands.length; k++) {
            key = Signature.extend(key, operands[k], strides[k]);
        }
        CompiledLoop recent = recent(formula, key);
        if (recent != null) {
            return recent;
        }
        Signature.Port[] ports = new Signature.Port[operands.length];
        for (int k = 0; k < ports.length; k++) {
            ports[k] = new Signature.Port(operands[k].dtype(), Signature.Access.of(operands[k], strides[k]));
        }
        Signature signature = new Signature(formula, compute, Arrays.asList(ports));
        CompiledLoop kernel = KERNELS.get(signature);
        if (kernel == null) {
            // Not computeIfAbsent, which holds a lock that a stack overflow could leave in a bad state.
            CompiledLoop made = new CompiledLoop(signature, key);
            kernel = Objects.requireNonNullElse(KERNELS.putIfAbsent(signature, made), made);
        }
        kernel.countUse();
        RECENT[slot(formula, key)] = kernel;
        return kernel;
    }

    public static @Nullable CompiledLoop recent(Formula formula, long key) {
        CompiledLoop kernel = RECENT[slot(formula, key)];
        if (kernel == null
                || key == Signature.NO_KEY
                || kernel.key != key
                || !kernel.signature.formula().equals(formula)) {
            return null;
        }
        kernel.countUse();
        return kernel;
    }

    private void countUse() {
        if (uses < USES_OF_A_LOOP) {
            uses++;
        }
    }

    private static int slot(Formula formula, long key) {
        return (formula.hashCode() + (int) ((key * 0x9e3779b97f4a7c15L) >>> Integer.SIZE)) & (RECENT.length - 1);
    }

    public void run(long[] bases, long[] strides, int count) {
        Wide wide = this.wide;
        int done = 0;
        if (wide != null) {
            done = count & -wide.lanes();
            if (done > 0) {
                wide.loop().run(bases, strides, 0, done);
            }
        } else if (!warming.get()) {
            countScalar(count);
        }
        if (done < count) {
            scalar.run(bases, strides, done, count);
        }
    }

    void runInOrder(long[] bases, long[] strides, int count) {
        scalar.run(bases, strides, 0, count);
    }

    private void countScalar(int count) {
        // Threads that wrote the counts after every short run would mostly wait for each other's cache lines.
        if (ThreadLocalRandom.current().nextInt(Workers.CHUNK) >= count) {
            return;
        }
        long work = Math.max(count, Workers.CHUNK) * steps;
        scalarWork += work;
        boolean worthIt = scalarWork >= WORK_WORTH_WARMING;
        if (worthIt && uses < USES_OF_A_LOOP && allScalarWork < WORK_WORTH_THE_API) {
            allScalarWork += work;
        } else if (worthIt && warming.compareAndSet(false, true)) {
            allScalarWork = WORK_WORTH_THE_API;
            Warmer.submit(signature, scalar, (loop, lanes) -> wide = new Wide(loop, lanes));
        }
    }
}
