package dev.tensorrepl.tensor.cpu;

import static dev.tensorrepl.tensor.backend.Expr.Input.X;
import static dev.tensorrepl.tensor.backend.Expr.Input.Y;
import static dev.tensorrepl.tensor.backend.Expr.Input.Z;
import static dev.tensorrepl.tensor.cpu.ReduceKernel.FIRST_INPUT;

import dev.tensorrepl.tensor.backend.Expr;
import dev.tensorrepl.tensor.backend.Formula;
import dev.tensorrepl.tensor.backend.Operand;
import dev.tensorrepl.tensor.backend.ScalarType;
import dev.tensorrepl.tensor.cpu.loop.Pass;
import java.util.Arrays;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.IntUnaryOperator;

/** Several steps of a fold in one call, which spares it most loads and stores of the accumulators. */
interface Steps {
    int COUNT = 4;

    /** The addresses are of the accumulators, twice, and then of each step's inputs in turn. */
    void run(int length, long[] at);

    /** The operands and strides are those of one step. */
    static Steps of(Formula step, ScalarType compute, long[] strides, Operand[] operands) {
        int inputs = operands.length - FIRST_INPUT;
        IntUnaryOperator role = k -> k < FIRST_INPUT ? k : FIRST_INPUT + (k - FIRST_INPUT) % inputs;
        long[] allStrides = new long[FIRST_INPUT + COUNT * inputs];
        Operand[] all = new Operand[allStrides.length];
        Arrays.setAll(allStrides, k -> strides[role.applyAsInt(k)]);
        Arrays.setAll(all, k -> operands[role.applyAsInt(k)]);
        if (compute != ScalarType.FLOAT64
                || operands[FIRST_INPUT].dtype() != ScalarType.FLOAT32
                || !step.expr().equals(Formulas.SUM)) {
            return new Pass(Formulas.repeated(step, inputs), compute, allStrides, all)::run;
        }
        // Widening each float is slower than memory. Adding them in fours first costs no accuracy that grows with
        // length.
        all[0] = all[FIRST_INPUT];
        allStrides[0] = Float.BYTES;
        all[1] = Operand.of(0L);
        Pass fours = new Pass(Formulas.SUM_OF_FOUR, ScalarType.FLOAT32, allStrides, all);
        Pass widen = new Pass(
                step, compute, new long[] {Double.BYTES, Double.BYTES, Float.BYTES}, operands[0], operands[0], all[0]);
        return (length, at) -> {
            at[0] = Accumulators.floatsAfter(at[1]);
            fours.run(length, at);
            at[FIRST_INPUT] = at[0];
            at[0] = at[1];
            widen.run(length, at);
        };
    }

    final class Formulas {
        private static final Expr SUM = X.plus(Y);
        private static final Formula SUM_OF_FOUR =
                new Formula(Y.plus(Z).plus(new Expr.Input(3).plus(new Expr.Input(4))));
        private static final Map<Formula, Formula> REPEATED = new ConcurrentHashMap<>();

        private Formulas() {}

        private static Formula repeated(Formula step, int inputs) {
            return REPEATED.computeIfAbsent(step, _ -> {
                Expr total = X;
                for (int k = 0; k < COUNT; k++) {
                    Expr before = total;
                    int shift = k * inputs;
                    total = step.expr()
                            .rewrite(node -> node instanceof Expr.Input(int index)
                                    ? index == 0 ? before : new Expr.Input(index + shift)
                                    : node);
                }
                return new Formula(total);
            });
        }
    }
}
