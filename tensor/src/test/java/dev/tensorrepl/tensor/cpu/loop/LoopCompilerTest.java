package dev.tensorrepl.tensor.cpu.loop;

import static dev.tensorrepl.tensor.Tensors.tensor;
import static dev.tensorrepl.tensor.backend.Expr.Input.X;
import static dev.tensorrepl.tensor.backend.Expr.Input.Y;
import static dev.tensorrepl.tensor.backend.ScalarType.BOOL;
import static dev.tensorrepl.tensor.backend.ScalarType.FLOAT32;
import static dev.tensorrepl.tensor.backend.ScalarType.FLOAT64;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tensorrepl.tensor.DType;
import dev.tensorrepl.tensor.Tensor;
import dev.tensorrepl.tensor.backend.Expr;
import dev.tensorrepl.tensor.backend.Formula;
import dev.tensorrepl.tensor.backend.Primitive;
import dev.tensorrepl.tensor.backend.ScalarType;
import dev.tensorrepl.tensor.cpu.loop.Signature.Access;
import dev.tensorrepl.tensor.cpu.loop.Signature.Port;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.function.DoubleUnaryOperator;
import java.util.stream.DoubleStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

class LoopCompilerTest {
    private static final int COUNT = 512;
    private static final double[] SPECIAL = {
        0,
        -0.0,
        1,
        -1,
        Double.NaN,
        Double.POSITIVE_INFINITY,
        Double.NEGATIVE_INFINITY,
        1e-42,
        1e-310,
        255,
        256,
        -129,
        3e9,
        1e30
    };

    private final Random random = new Random(1);

    @ParameterizedTest
    @EnumSource(
            value = ScalarType.class,
            mode = EnumSource.Mode.EXCLUDE,
            names = {"FLOAT16", "BFLOAT16"})
    void vectorAndScalarLoopsGiveTheSameBitsForEveryPrimitive(ScalarType dtype) {
        List<Expr> formulas = new ArrayList<>(List.of(
                X.plus(Y),
                X.times(Y),
                X.apply(Primitive.MAX, Y),
                X.apply(Primitive.MIN, Y),
                X.equalTo(Y).select(X, Expr.constant(0))));
        if (dtype != BOOL) {
            formulas.addAll(List.of(
                    X.minus(Y),
                    X.apply(Primitive.NEG),
                    X.apply(Primitive.ABS),
                    X.lessThan(Y).select(Y, X)));
        }
        Stream.of(Primitive.BITS_AND, Primitive.BITS_OR, Primitive.BITS_XOR).forEach(p -> formulas.add(X.apply(p, Y)));
        formulas.add(X.atMost(Y).holds());
        if (dtype.isFloatingPoint()) {
            formulas.add(X.over(Y));
            Stream.of(
                            Primitive.SQRT,
                            Primitive.EXP,
                            Primitive.LOG,
                            Primitive.TANH,
                            Primitive.ERF,
                            Primitive.FLOOR,
                            Primitive.RINT)
                    .forEach(p -> formulas.add(X.apply(p)));
        }
        for (Expr formula : formulas) {
            for (Access second : List.of(Access.CONTIGUOUS, Access.BROADCAST)) {
                Port dense = new Port(dtype, Access.CONTIGUOUS);
                assertThat(compare(new Signature(
                                new Formula(formula), dtype, List.of(dense, dense, new Port(dtype, second)))))
                        .as("has a vector loop")
                        .isTrue();
            }
        }
    }

    @Test
    void vectorAndScalarLoopsCastAlike() {
        int compared = 0;
        for (ScalarType from : ScalarType.values()) {
            for (ScalarType to : ScalarType.values()) {
                List<Port> ports = List.of(new Port(to, Access.CONTIGUOUS), new Port(from, Access.CONTIGUOUS));
                compared += compare(new Signature(Formula.COPY, from, ports)) ? 1 : 0;
                compared += compare(new Signature(Formula.COPY, to, ports)) ? 1 : 0;
            }
        }
        assertThat(compared).isGreaterThan(60);
    }

    @ParameterizedTest
    @CsvSource({"EXP, 1.5", "LOG, 1.5", "TANH, 3.5"})
    void seriesAreAccurateOverTheWholeRange(Primitive function, double ulps) {
        DoubleUnaryOperator exact = function == Primitive.EXP
                ? StrictMath::exp
                : function == Primitive.LOG ? StrictMath::log : StrictMath::tanh;
        double[] inputs = DoubleStream.concat(
                        DoubleStream.of(SPECIAL),
                        DoubleStream.generate(() -> switch (random.nextInt(4)) {
                                    case 0 -> Double.longBitsToDouble(random.nextLong());
                                    case 1 -> Float.intBitsToFloat(random.nextInt());
                                    case 2 -> random.nextDouble(-760, 720);
                                    default -> random.nextGaussian() * 2;
                                })
                                .limit(200_000))
                .toArray();
        for (ScalarType dtype : List.of(FLOAT32, FLOAT64)) {
            Tensor x = tensor(inputs).to(DType.valueOf(dtype.name()));
            double[] given = x.toDoubleArray();
            double[] got = (function == Primitive.EXP ? x.exp() : function == Primitive.LOG ? x.log() : x.tanh())
                    .toDoubleArray();
            for (int i = 0; i < given.length; i++) {
                double wanted = exact.applyAsDouble(given[i]);
                double rounded = dtype == FLOAT32 ? (float) wanted : wanted;
                double ulp = dtype == FLOAT32 ? Math.ulp((float) wanted) : Math.ulp(wanted);
                boolean close = Double.isFinite(rounded) && Math.abs(got[i] - wanted) <= ulps * ulp;
                if (!close) {
                    assertThat(Double.valueOf(got[i]))
                            .as("%s(%s) in %s", function, given[i], dtype)
                            .isEqualTo(Double.valueOf(rounded));
                }
            }
        }
    }

    /** Returns false if this machine has no vector loop for the signature. */
    private boolean compare(Signature signature) {
        int lanes = VectorDialect.lanesFor(signature);
        if (lanes == 0) {
            return false;
        }
        List<Tensor> operands =
                signature.ports().stream().map(port -> sample(port.dtype())).toList();
        long[] bases = operands.stream().mapToLong(Tensor::pointer).toArray();
        LoopCompiler.compile(signature, 1).run(bases, new long[bases.length], 0, COUNT);
        Tensor expected = operands.getFirst().copy();
        operands.getFirst().fill_(1);
        LoopCompiler.compile(signature, lanes).run(bases, new long[bases.length], 0, COUNT);
        assertThat(operands.getFirst().toDoubleArray()).as("%s", signature).isEqualTo(expected.toDoubleArray());
        assertThat(operands.getFirst().toLongArray()).as("%s", signature).isEqualTo(expected.toLongArray());
        return true;
    }

    private Tensor sample(ScalarType dtype) {
        double[] values = new double[COUNT];
        Arrays.setAll(
                values,
                _ -> random.nextInt(3) == 0 ? SPECIAL[random.nextInt(SPECIAL.length)] : random.nextGaussian() * 100);
        return tensor(values).to(DType.valueOf(dtype.name()));
    }
}
