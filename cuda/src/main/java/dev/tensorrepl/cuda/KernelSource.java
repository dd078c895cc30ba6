package dev.tensorrepl.cuda;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.tensorrepl.tensor.backend.Expr;
import dev.tensorrepl.tensor.backend.Formula;
import dev.tensorrepl.tensor.backend.Primitive;
import dev.tensorrepl.tensor.backend.ScalarType;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.EnumSet;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.IntStream;

/** Writes a kernel's source: the shared headers, what is particular to this kernel, and then its template. */
final class KernelSource {
    private static final String HEADERS =
            resource("elements.cuh") + resource("primitives.cuh") + resource("operands.cuh");

    /** Each call that is inlined, once for every lane, adds to the compile time, which then grows faster than the code. */
    private static final int MAX_INLINED_CALLS = 12;

    private static final Set<Primitive> SMALL =
            EnumSet.of(Primitive.NEG, Primitive.ABS, Primitive.MAX, Primitive.MIN, Primitive.FLOOR, Primitive.RINT);

    private final Set<String> outlined = new HashSet<>();
    private int calls;
    private final StringBuilder text = new StringBuilder(HEADERS).append('\n');
    private ScalarType compute = ScalarType.INT64;

    /** The name of the {@code .cu} file. */
    final String template;

    KernelSource(String template) {
        this.template = template;
    }

    KernelSource define(String name, Object value) {
        text.append("#define ").append(name).append(' ').append(value).append('\n');
        return this;
    }

    KernelSource type(String name, ScalarType dtype) {
        text.append("typedef ").append(stored(dtype)).append(' ').append(name).append(";\n");
        return this;
    }

    /** Defines {@code Compute}, which inputs are converted to, and {@code Value}, which holds them then. */
    KernelSource computeIn(ScalarType dtype) {
        compute = dtype;
        return type("Compute", dtype).type("Value", dtype == ScalarType.BOOL ? ScalarType.UINT8 : dtype);
    }

    /** Defines {@code INPUTS}, which applies a macro to each operand after the output, and {@code Output}. */
    KernelSource operands(List<OperandSpec> specs) {
        String inputs = IntStream.range(1, specs.size())
                .mapToObj(k -> "F(" + k + ", " + loader(specs.get(k)) + ")")
                .collect(joining(" "));
        return define("OPERANDS", specs.size())
                .define("INPUTS(F)", inputs)
                .type("Output", specs.getFirst().dtype());
    }

    /** Defines a formula as a C++ function of an array of values. */
    KernelSource function(String name, Formula formula) {
        StringBuilder body = new StringBuilder();
        IdentityHashMap<Expr, String> names = new IdentityHashMap<>();
        // Each node is rewritten to a new input that stands for its variable.
        Expr result = formula.expr().rewrite(node -> {
            String variable = "v" + names.size();
            body.append("  const Value ")
                    .append(variable)
                    .append(" = ")
                    .append(code(node, part -> requireNonNull(names.get(part))))
                    .append(";\n");
            Expr standIn = new Expr.Input(names.size());
            names.put(standIn, variable);
            return standIn;
        });
        text.append(
                "inline Value " + name + "(const Value* x) {\n" + body + "  return " + names.get(result) + ";\n}\n");
        return this;
    }

    String text() {
        return text + "\n" + resource(template + ".cu");
    }

    private String code(Expr node, Function<Expr, String> name) {
        return switch (node) {
            case Expr.Input(int index) -> "x[" + index + "]";
            case Expr.Constant(double value) ->
                compute.isFloatingPoint()
                        ? "(Value) __longlong_as_double(0x" + Long.toHexString(Double.doubleToRawLongBits(value))
                                + "ULL) /* " + value + " */"
                        : "(Value) " + (long) value;
            case Expr.Select(Expr.Condition(var comparison, var left, var right), var ifTrue, var ifFalse) ->
                name.apply(left)
                        + switch (comparison) {
                            case EQ -> " == ";
                            case LT -> " < ";
                            case LE -> " <= ";
                        }
                        + name.apply(right) + " ? " + name.apply(ifTrue) + " : " + name.apply(ifFalse);
            case Expr.Apply(var primitive, var arguments) ->
                call(primitive, arguments.stream().map(name).toList());
        };
    }

    private String call(Primitive primitive, List<String> arguments) {
        boolean floats = compute.isFloatingPoint();
        String lower = primitive.name().toLowerCase(Locale.ROOT);
        String suffix = compute == ScalarType.FLOAT32 ? "f" : "";
        if (floats
                && EnumSet.of(Primitive.ADD, Primitive.SUB, Primitive.MUL, Primitive.DIV)
                        .contains(primitive)) {
            return String.join(
                    primitive == Primitive.ADD
                            ? " + "
                            : primitive == Primitive.SUB ? " - " : primitive == Primitive.MUL ? " * " : " / ",
                    arguments);
        }
        String function = switch (primitive) {
            case ADD, SUB, MUL, FLOOR_DIV, FLOOR_MOD, BITS_AND, BITS_OR, BITS_XOR, SHIFT_LEFT, SHIFT_RIGHT -> lower;
            case MAX -> "larger";
            case MIN -> "smaller";
            case FMOD -> "truncated_mod";
            case NEG -> floats ? "-" : lower;
            case ABS -> floats ? "fabs" + suffix : "magnitude";
            case POW -> floats ? lower + suffix : "power";
            case FLOOR, RINT -> floats ? lower + suffix : "";
            case TO_EXPONENT, FROM_EXPONENT -> throw new IllegalArgumentException(primitive + " is the CPU's own");
            default -> lower.replace("_", "") + suffix;
        };
        boolean large = floats && !SMALL.contains(primitive) && ++calls > MAX_INLINED_CALLS;
        return (large ? outline(function, arguments.size()) : function) + "(" + String.join(", ", arguments) + ")";
    }

    /** Defines a function that calls another and is never inlined, and returns its name. */
    private String outline(String function, int arity) {
        if (outlined.add(function)) {
            text.append("__attribute__((noinline)) Value called_" + function
                    + (arity == 1
                            ? "(Value x) { return " + function + "(x); }\n"
                            : "(Value x, Value y) { return " + function + "(x, y); }\n"));
        }
        return "called_" + function;
    }

    private static String loader(OperandSpec spec) {
        return switch (spec.kind()) {
                    case MEMORY -> "Memory<";
                    case IMMEDIATE -> "Immediate<";
                    case COUNTER -> "Counter<";
                }
                + stored(spec.dtype()) + ">";
    }

    private static String stored(ScalarType dtype) {
        return switch (dtype) {
            case BOOL -> "Bool";
            case UINT8 -> "u8";
            case INT8 -> "i8";
            case INT16 -> "i16";
            case INT32 -> "i32";
            case INT64 -> "i64";
            case FLOAT16 -> "Half";
            case BFLOAT16 -> "Bfloat";
            case FLOAT32 -> "float";
            case FLOAT64 -> "double";
        };
    }

    private static String resource(String name) {
        try (InputStream in = requireNonNull(KernelSource.class.getResourceAsStream(name), name)) {
            return new String(in.readAllBytes(), UTF_8);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
