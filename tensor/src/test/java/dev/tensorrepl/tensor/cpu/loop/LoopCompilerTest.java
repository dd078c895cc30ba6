package dev.tensorrepl.tensor.cpu.loop;

import static dev.tensorrepl.tensor.Tensors.tensor;
import static dev.tensorrepl.tensor.backend.Expr.Input.X;
import static dev.tensorrepl.tensor.backend.Expr.Input.Y;
import static dev.tensorrepl.tensor.backend.ScalarType.BOOL;
import static dev.tensorrepl.tensor.backend.ScalarType.FLOAT32;
import static dev.tensorrepl.tensor.backend.ScalarType.FLOAT64;
import static dev.tensorrepl.tensor.backend.ScalarType.INT64;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tensorrepl.tensor.DType;
import dev.tensorrepl.tensor.Tensor;
import dev.tensorrepl.tensor.backend.Expr;
import dev.tensorrepl.tensor.backend.Formula;
import dev.tensorrepl.tensor.backend.Primitive;
import dev.tensorrepl.tensor.backend.ScalarType;
import dev.tensorrepl.tensor.cpu.loop.Signature.Access;
import dev.tensorrepl.tensor.cpu.loop.Signature.Port;
import dev.tensorrepl.tensor.cpu.x86.Isa;
import dev.tensorrepl.tensor.cpu.x86.NativeCode;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.EnumSet;
import java.util.List;
import java.util.Locale;
import java.util.Random;
import java.util.function.IntUnaryOperator;
import java.util.stream.Stream;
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
            for (Access second : List.of(Access.CONTIGUOUS, Access.BROADCAST, Access.STRIDED)) {
                Port dense = new Port(dtype, Access.CONTIGUOUS);
                Signature signature =
                        new Signature(new Formula(formula), dtype, List.of(dense, dense, new Port(dtype, second)));
                assertThat(compare(signature))
                        .as("has a vector loop")
                        .isGreaterThanOrEqualTo(dtype == INT64 ? isas().size() - 1 : isas().size());
            }
        }
    }

    @ParameterizedTest
    @EnumSource(ScalarType.class)
    void vectorAndScalarLoopsCastAlike(ScalarType from) {
        int compared = 0;
        for (ScalarType to : ScalarType.values()) {
            for (Access access : List.of(Access.CONTIGUOUS, Access.STRIDED, Access.BROADCAST)) {
                List<Port> ports = List.of(
                        new Port(to, access == Access.STRIDED ? access : Access.CONTIGUOUS), new Port(from, access));
                compared += compare(new Signature(Formula.COPY, from.arithmetic(), ports));
                compared += compare(new Signature(Formula.COPY, to.arithmetic(), ports));
            }
        }
        assertThat(compared).isGreaterThanOrEqualTo(40 * isas().size());
    }

    @ParameterizedTest
    @EnumSource(names = {"UINT8", "INT32", "INT64", "FLOAT32", "FLOAT64"})
    void manyOperandsOfEveryKindOutlastTheRegisters(ScalarType dtype) {
        List<Port> ports = new ArrayList<>(List.of(new Port(dtype, Access.CONTIGUOUS)));
        Expr sum = Expr.ZERO;
        for (int k = 0; k < 45; k++) {
            ports.add(
                    k % 9 == 7
                            ? new Port(INT64, dtype.isFloatingPoint() ? Access.IMMEDIATE : Access.COUNTER)
                            : new Port(
                                    k % 2 == 0 ? dtype : ScalarType.INT16,
                                    k % 5 == 4 ? Access.BROADCAST : Access.CONTIGUOUS));
            Expr input = new Expr.Input(k);
            sum = input.lessThan(new Expr.Input(k / 2))
                    .select(input, input.plus(k))
                    .minus(sum);
        }
        assertThat(compare(new Signature(new Formula(sum), dtype, ports))).isEqualTo(isas().size());
    }

    @ParameterizedTest
    @CsvSource({
        "EXP, 1.5, 1.5", "LOG, 1.5, 1.5", "TANH, 3.5, 3.5", "SIN, .502, 1", "COS, .502, 1", "EXPM1, .502, 1",
                "LOG1P, .502, 1",
        "TAN, .502, 0", "ASIN, .502, 0", "ACOS, .502, 0", "ATAN, .502, 0", "ATAN2, .502, 0", "SINH, .502, 0",
                "COSH, .502, 0",
        "ASINH, .502, 0", "ACOSH, .502, 0", "ATANH, .502, 0", "LOG2, .502, 0", "LOG10, .502, 0", "HYPOT, .502, 0",
                "POW, .502, 0"
    })
    void seriesAreAccurateOverTheWholeRange(Primitive function, double floatUlps, double doubleUlps) throws Exception {
        boolean binary =
                EnumSet.of(Primitive.ATAN2, Primitive.HYPOT, Primitive.POW).contains(function);
        String name = function.name().toLowerCase(Locale.ROOT);
        Class<?>[] parameters =
                Collections.nCopies(binary ? 2 : 1, double.class).toArray(Class<?>[]::new);
        Method exact = (name.matches("a...h|log2|pow") ? ScalarMath.class : StrictMath.class)
                .getDeclaredMethod(name, parameters);
        for (ScalarType dtype : doubleUlps == 0 ? List.of(FLOAT32) : List.of(FLOAT32, FLOAT64)) {
            Tensor x = wideSample(dtype, i -> i % SPECIAL.length);
            Tensor y = wideSample(dtype, i -> i / SPECIAL.length);
            double[] xs = x.toDoubleArray();
            double[] ys = y.toDoubleArray();
            Signature signature = new Signature(
                    new Formula(binary ? X.apply(function, Y) : X.apply(function)),
                    dtype,
                    Collections.nCopies(3, new Port(dtype, Access.CONTIGUOUS)));
            long size = dtype.itemSize();
            long[] rows = {100 * size, 100 * size, 100 * size};
            for (Isa isa : isas()) {
                assertThat(SimdCompiler.compile(signature, isa)).isNotNull();
                Tensor result = x.copy();
                new CompiledLoop(signature, 0, isa)
                        .run(
                                new long[] {result.pointer(), result.pointer(), y.pointer()},
                                new long[] {size, size, size},
                                100,
                                rows,
                                xs.length / 100);
                double[] got = result.toDoubleArray();
                for (int i = 0; i < got.length; i++) {
                    double wanted = (double) (binary ? exact.invoke(null, xs[i], ys[i]) : exact.invoke(null, xs[i]));
                    double rounded = dtype == FLOAT32 ? (float) wanted : wanted;
                    double allowed =
                            dtype == FLOAT32 ? floatUlps * Math.ulp((float) wanted) : doubleUlps * Math.ulp(wanted);
                    if (wanted == 0 || !Double.isFinite(rounded) || !(Math.abs(got[i] - wanted) <= allowed)) {
                        assertThat(Double.valueOf(got[i]))
                                .as("%s(%s, %s) in %s on %s", function, xs[i], ys[i], dtype, isa)
                                .isEqualTo(Double.valueOf(rounded));
                    }
                }
            }
        }
    }

    /** It starts with special values, in the order that a function gives. */
    private Tensor wideSample(ScalarType dtype, IntUnaryOperator special) {
        double[] values = new double[100_000];
        Arrays.setAll(
                values,
                i -> i < SPECIAL.length * SPECIAL.length
                        ? SPECIAL[special.applyAsInt(i)]
                        : switch (random.nextInt(7)) {
                            case 0 -> Double.longBitsToDouble(random.nextLong());
                            case 1 -> Float.intBitsToFloat(random.nextInt());
                            case 2 -> random.nextDouble(-760, 720);
                            case 3 -> random.nextInt(-1 << 20, 1 << 20) * (Math.PI / 2);
                            case 4 -> random.nextInt(-9, 9);
                            default -> random.nextGaussian() * 2;
                        });
        return tensor(values).to(DType.valueOf(dtype.name()));
    }

    /** Those that this machine can run. */
    private static List<Isa> isas() {
        return Stream.of(Isa.AVX2, Isa.AVX512)
                .filter(isa -> isa.compareTo(Isa.HERE) <= 0)
                .toList();
    }

    /** On rows of an odd length with gaps, which must stay as they were. Returns how many vector loops there were. */
    private int compare(Signature signature) {
        List<Port> ports = signature.ports();
        List<Tensor> operands = ports.stream().map(port -> sample(port.dtype())).toList();
        long[] bases = new long[ports.size()];
        long[] strides = new long[bases.length];
        long[] rowStrides = new long[bases.length];
        for (int k = 0; k < bases.length; k++) {
            Access access = ports.get(k).access();
            long size = ports.get(k).dtype().itemSize();
            bases[k] = access == Access.IMMEDIATE || access == Access.COUNTER
                    ? k
                    : operands.get(k).pointer();
            strides[k] = access.isInvariant() ? 0 : access == Access.STRIDED ? 2 * size : size;
            rowStrides[k] = access == Access.IMMEDIATE ? 0 : 128 * size;
        }
        int length = random.nextInt(33, 64);
        Tensor before = operands.getFirst().copy();
        new CompiledLoop(signature, 0, Isa.NONE).run(bases, strides, length, rowStrides, COUNT / 128);
        Tensor expected = operands.getFirst().copy();
        int compared = 0;
        for (Isa isa : isas()) {
            NativeCode code = SimdCompiler.compile(signature, isa);
            if (code != null) {
                operands.getFirst().copy_(before);
                assertThat(code.call(bases, strides, rowStrides, length, COUNT / 128))
                        .isZero();
                assertThat(Arrays.toString(operands.getFirst().toDoubleArray()))
                        .as("%s %s", isa, signature)
                        .isEqualTo(Arrays.toString(expected.toDoubleArray()));
                assertThat(operands.getFirst().toLongArray())
                        .as("%s %s", isa, signature)
                        .isEqualTo(expected.toLongArray());
                compared++;
            }
        }
        operands.forEach(Tensor::close);
        return compared;
    }

    private Tensor sample(ScalarType dtype) {
        double[] values = new double[COUNT];
        Arrays.setAll(
                values,
                _ -> random.nextInt(3) == 0 ? SPECIAL[random.nextInt(SPECIAL.length)] : random.nextGaussian() * 100);
        return tensor(values).to(DType.valueOf(dtype.name()));
    }
}
