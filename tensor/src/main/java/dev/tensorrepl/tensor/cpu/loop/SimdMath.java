package dev.tensorrepl.tensor.cpu.loop;

import static dev.tensorrepl.tensor.backend.ScalarType.BOOL;
import static dev.tensorrepl.tensor.backend.ScalarType.FLOAT32;
import static dev.tensorrepl.tensor.backend.ScalarType.FLOAT64;
import static dev.tensorrepl.tensor.backend.ScalarType.INT32;
import static dev.tensorrepl.tensor.backend.ScalarType.INT64;
import static dev.tensorrepl.tensor.cpu.x86.Assembler.NO_IMMEDIATE;
import static dev.tensorrepl.tensor.cpu.x86.Assembler.RAX;

import dev.tensorrepl.tensor.backend.Expr;
import dev.tensorrepl.tensor.backend.Primitive;
import dev.tensorrepl.tensor.backend.ScalarType;
import dev.tensorrepl.tensor.cpu.x86.AsmOperand;
import dev.tensorrepl.tensor.cpu.x86.Assembler;
import dev.tensorrepl.tensor.cpu.x86.BasicBlock;
import dev.tensorrepl.tensor.cpu.x86.BasicBlock.Value;
import dev.tensorrepl.tensor.cpu.x86.Isa;
import dev.tensorrepl.tensor.cpu.x86.Opcode;
import dev.tensorrepl.tensor.cpu.x86.Opcode.Floats;
import dev.tensorrepl.tensor.cpu.x86.Opcode.Lanes;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.function.IntConsumer;
import java.util.function.IntToLongFunction;

/**
 * Formulas and casts as vector instructions, with the same bits as {@link ScalarCode} gives. Integers narrower than INT32
 * have lanes of that size, and stay within their own range. What has no vector form throws {@link UnsupportedOperationException}.
 */
final class SimdMath {
    static final int LEFT = 6;
    static final int RIGHT = 2;
    private static final int RIGHT_WITH_SIGN = 4;

    /** Mask register 1 has the lanes that are left at the end of a row. */
    static final int TAIL = 1;

    private static final int COMPARED = 2;

    private final Assembler asm;
    private final BasicBlock block;
    private final int lanes;
    private final boolean masked;
    private final IntConsumer exits;

    /** The consumer gets the jumps that are taken for an argument that {@link Elementary} leaves to Java. */
    SimdMath(Assembler asm, BasicBlock block, int lanes, boolean masked, IntConsumer exits) {
        this.asm = asm;
        this.block = block;
        this.lanes = lanes;
        this.masked = masked;
        this.exits = exits;
    }

    int bytes(ScalarType type) {
        return lanes * Math.max(Integer.BYTES, type.itemSize());
    }

    /** Evaluates a formula that {@link Polynomials} has expanded. */
    Value evaluate(Expr formula, ScalarType type, List<Value> inputs) {
        return evaluate(formula, type, inputs, new IdentityHashMap<>());
    }

    private Value evaluate(Expr expr, ScalarType type, List<Value> inputs, IdentityHashMap<Expr, Value> known) {
        Value value = known.get(expr);
        if (value == null) {
            value = switch (expr) {
                case Expr.Input(int index) -> inputs.get(index);
                case Expr.Constant(double number) -> constant(type, number);
                case Expr.Apply(var primitive, var arguments) -> {
                    List<Value> values = new ArrayList<>();
                    for (Expr argument : arguments) {
                        values.add(evaluate(argument, type, inputs, known));
                    }
                    yield wrap(apply(primitive, type, values), type);
                }
                case Expr.Select(Expr.Condition(var comparison, var left, var right), var ifTrue, var ifFalse) ->
                    select(
                            comparison,
                            type,
                            evaluate(left, type, inputs, known),
                            evaluate(right, type, inputs, known),
                            evaluate(ifTrue, type, inputs, known),
                            evaluate(ifFalse, type, inputs, known));
            };
            known.put(expr, value);
        }
        return value;
    }

    private Value apply(Primitive primitive, ScalarType type, List<Value> arguments) {
        Value x = arguments.getFirst();
        Value y = arguments.getLast();
        return switch (primitive) {
            case BITS_AND -> block.binary(Opcode.AND, x, y);
            case BITS_OR -> block.binary(Opcode.OR, x, y);
            case BITS_XOR -> block.binary(Opcode.XOR, x, y);
            default ->
                type.isFloatingPoint() ? onFloats(primitive, type, arguments) : onIntegers(primitive, type, x, y);
        };
    }

    private Value onFloats(Primitive primitive, ScalarType type, List<Value> arguments) {
        boolean wide = type == FLOAT64;
        Value x = arguments.getFirst();
        Value y = arguments.getLast();
        int mantissa = (wide ? Double.PRECISION : Float.PRECISION) - 1;
        return switch (primitive) {
            case ADD, SUB, MUL, DIV ->
                block.binary(Floats.valueOf(primitive.name()).of(wide), x, y);
            case SQRT -> block.unary(Floats.SQRT.of(wide), x.bytes, x);
            case NEG -> block.binary(Opcode.XOR, x, constant(type, -0.0));
            case ABS -> block.binary(Opcode.AND, x, bits(type, wide ? Long.MAX_VALUE : Integer.MAX_VALUE));
            case MIN, MAX -> {
                // For a NaN or two zeros the instruction gives its second operand, so the two orders differ only there.
                Opcode op = Floats.valueOf(primitive.name()).of(wide);
                Value one = block.binary(op, x, y);
                Value other = block.binary(op, y, x);
                Value either = block.binary(Opcode.OR, one, other);
                yield primitive == Primitive.MIN
                        ? either
                        : block.binary(
                                Opcode.XOR,
                                either,
                                block.binary(Opcode.AND, block.binary(Opcode.XOR, one, other), constant(type, -0.0)));
            }
            case FMA -> {
                Value factor = arguments.get(1);
                Opcode op = Lanes.MULTIPLY_ADD.of(wide);
                IntConsumer code = target ->
                        asm.vector(op, x.bytes, block.load(x, target), block.register(factor, block.spare), y.place());
                yield block.step(x.bytes, code, x, factor, y);
            }
            case TO_EXPONENT -> shift(LEFT, wide, x, mantissa);
            case FROM_EXPONENT -> shift(RIGHT, wide, x, mantissa);
            default ->
                elementary(Elementary.of(primitive, type).orElseThrow(() -> missing(primitive)), type, arguments);
        };
    }

    private Value elementary(Elementary form, ScalarType type, List<Value> arguments) {
        List<Value> inputs = arguments.stream().map(x -> cast(x, type, FLOAT64)).toList();
        for (int k = 0; k < inputs.size() && Double.isFinite(form.largest()); k++) {
            Value size = apply(Primitive.ABS, FLOAT64, List.of(inputs.get(k)));
            Value bound = constant(FLOAT64, form.largest());
            block.step(
                    0,
                    _ -> {
                        compare(Expr.Comparison.LT, FLOAT64, bound, size);
                        if (asm.isa == Isa.AVX512) {
                            asm.vex(Opcode.FROM_MASK, 0, RAX, 0, new AsmOperand.Register(COMPARED), NO_IMMEDIATE);
                        } else {
                            asm.vector(Floats.SIGNS.of(true), size.bytes, RAX, 0, new AsmOperand.Register(block.spare));
                        }
                        asm.general(Assembler.General.AND, RAX, (1 << lanes) - 1);
                        exits.accept(asm.jump(Assembler.If.NOT_EQUAL));
                    },
                    size);
        }
        return cast(evaluate(form.value(), FLOAT64, inputs), FLOAT64, type);
    }

    private Value onIntegers(Primitive primitive, ScalarType type, Value x, Value y) {
        boolean wide = type == INT64;
        if (primitive == Primitive.MUL && wide && asm.isa != Isa.AVX512) {
            throw missing(primitive);
        }
        Value zero = bits(type, 0);
        return switch (primitive) {
            case ADD, SUB, MUL -> block.binary(Lanes.valueOf(primitive.name()).of(wide), x, y);
            case NEG -> block.binary(Lanes.SUB.of(wide), zero, x);
            case ABS -> select(Expr.Comparison.LT, type, x, zero, onIntegers(Primitive.NEG, type, x, x), x);
            case MIN -> select(Expr.Comparison.LT, type, x, y, x, y);
            case MAX -> select(Expr.Comparison.LT, type, x, y, y, x);
            default -> throw missing(primitive);
        };
    }

    /** A FLOAT16 or BFLOAT16 is a FLOAT32 here; it is rounded when it is stored. */
    Value cast(Value x, ScalarType source, ScalarType result) {
        ScalarType from = source.arithmetic();
        ScalarType to = result.arithmetic();
        if (to == BOOL) {
            Value truth = select(Expr.Comparison.EQ, from, x, bits(from, 0), bits(from, 0), bits(from, 1));
            return from.itemSize() == Long.BYTES ? lowHalves(truth) : truth;
        } else if (from == to) {
            return x;
        } else if (to.isFloatingPoint()) {
            return toFloat(x, from, to);
        } else if (from.isFloatingPoint()) {
            return to == INT64 ? truncate(cast(x, from, FLOAT64), FLOAT64, to) : wrap(truncate(x, from, INT32), to);
        }
        return to == INT64 ? block.unary(Opcode.INT_TO_LONG, bytes(to), x) : wrap(from == INT64 ? lowHalves(x) : x, to);
    }

    private Value toFloat(Value x, ScalarType from, ScalarType to) {
        boolean wide = to == FLOAT64;
        if (from == INT64 && asm.isa != Isa.AVX512) {
            if (lanes > 1) {
                throw missing(from);
            }
            return block.step(
                    0,
                    target -> {
                        int source = block.register(x, block.spare);
                        asm.vector(Opcode.TO_GENERAL, 0, source, 0, new AsmOperand.Register(RAX));
                        asm.vector(Opcode.generalToFloat(wide), 0, target, source, new AsmOperand.Register(RAX));
                    },
                    x);
        }
        return block.unary(
                switch (from) {
                    case FLOAT32 -> Opcode.FLOAT_TO_DOUBLE;
                    case FLOAT64 -> Opcode.DOUBLE_TO_FLOAT;
                    case INT64 -> wide ? Opcode.LONG_TO_DOUBLE : Opcode.LONG_TO_FLOAT;
                    default -> wide ? Opcode.INT_TO_DOUBLE : Opcode.INT_TO_FLOAT;
                },
                bytes(to),
                x);
    }

    /** Casts a float to an integer as Java does. The instructions give the lowest integer for all that is out of range. */
    private Value truncate(Value given, ScalarType from, ScalarType to) {
        if (to == INT64 && asm.isa != Isa.AVX512) {
            throw missing(to);
        }
        Value x = select(Expr.Comparison.EQ, from, given, given, given, bits(from, 0));
        Value highest = constant(from, (double) to.highest);
        if (from.itemSize() > to.itemSize()) {
            return block.unary(Opcode.DOUBLE_TO_INT, bytes(to), block.binary(Floats.MIN.of(true), x, highest));
        }
        Value whole = block.unary(to == INT64 ? Opcode.DOUBLE_TO_LONG : Opcode.FLOAT_TO_INT, x.bytes, x);
        return select(Expr.Comparison.LT, from, x, highest, whole, bits(to, to.highest));
    }

    /** Rounds to the nearest, with ties to even, in the low half of each lane. */
    Value toBfloat16(Value x) {
        Value odd = block.binary(Opcode.AND, shift(RIGHT, false, x, Short.SIZE), bits(INT32, 1));
        Value rounded =
                block.binary(Lanes.ADD.of(false), block.binary(Lanes.ADD.of(false), x, bits(INT32, 0x7fff)), odd);
        return shift(
                RIGHT,
                false,
                select(Expr.Comparison.EQ, FLOAT32, x, x, rounded, constant(FLOAT32, Double.NaN)),
                Short.SIZE);
    }

    private Value lowHalves(Value x) {
        return lanes == 1 ? x : permute(x, bytes(INT32), lane -> 2L * lane);
    }

    /** Picks 32-bit lanes. */
    Value permute(Value x, int bytes, IntToLongFunction source) {
        Value indices = new Value(x.bytes, asm.constant(Integer.BYTES, source));
        return block.step(
                bytes,
                target -> asm.vector(Opcode.PERMUTE_INTS, x.bytes, target, block.load(indices, block.spare), x.place()),
                x);
    }

    private Value wrap(Value x, ScalarType type) {
        int unused = Integer.SIZE - Byte.SIZE * type.itemSize();
        return switch (type) {
            case UINT8 -> block.binary(Opcode.AND, x, bits(type, 0xff));
            case INT8, INT16 -> shift(RIGHT_WITH_SIGN, false, shift(LEFT, false, x, unused), unused);
            default -> x;
        };
    }

    Value shift(int way, boolean wide, Value x, int count) {
        IntConsumer code = target -> {
            AsmOperand source = new AsmOperand.Register(block.register(x, block.spare));
            asm.vector(Lanes.SHIFT.of(wide), x.bytes, way, target, source, 0, count);
        };
        return block.step(x.bytes, code, x);
    }

    private Value select(
            Expr.Comparison comparison, ScalarType type, Value left, Value right, Value ifTrue, Value ifFalse) {
        if (comparison == Expr.Comparison.LE && !type.isFloatingPoint()) {
            return select(
                    Expr.Comparison.LT,
                    type,
                    /* left= */ right,
                    /* right= */ left,
                    /* ifTrue= */ ifFalse,
                    /* ifFalse= */ ifTrue);
        }
        boolean wide = type.itemSize() == Long.BYTES;
        return block.step(
                left.bytes,
                target -> {
                    compare(comparison, type, left, right);
                    int otherwise = block.register(ifFalse, target);
                    if (asm.isa == Isa.AVX512) {
                        Opcode blend = Lanes.BLEND.of(wide);
                        asm.vector(blend, left.bytes, target, otherwise, ifTrue.place(), COMPARED, NO_IMMEDIATE);
                    } else {
                        Opcode blend = Opcode.blendBySigns(wide);
                        asm.vex(blend, left.bytes, target, otherwise, ifTrue.place(), block.spare << 4);
                    }
                },
                left,
                right,
                ifTrue,
                ifFalse);
    }

    /** Compares into a mask register, or else into the spare one. */
    private void compare(Expr.Comparison comparison, ScalarType type, Value left, Value right) {
        boolean wide = type.itemSize() == Long.BYTES;
        int target = asm.isa == Isa.AVX512 ? COMPARED : block.spare;
        if (type.isFloatingPoint()) {
            int predicate = comparison == Expr.Comparison.EQ ? 0 : comparison == Expr.Comparison.LT ? 1 : 2;
            int first = block.register(left, block.spare);
            asm.vector(Floats.COMPARE.of(wide), left.bytes, target, first, right.place(), masked ? TAIL : 0, predicate);
        } else {
            Lanes test = comparison == Expr.Comparison.EQ ? Lanes.EQUAL : Lanes.GREATER;
            asm.vector(test.of(wide), left.bytes, target, block.register(right, block.spare), left.place());
        }
    }

    private Value constant(ScalarType type, double number) {
        return bits(
                type,
                switch (type) {
                    case FLOAT32 -> Float.floatToRawIntBits((float) number);
                    case FLOAT64 -> Double.doubleToRawLongBits(number);
                    case INT64 -> (long) number;
                    default -> (int) number;
                });
    }

    private Value bits(ScalarType type, long bits) {
        return new Value(bytes(type), asm.constant(bytes(type) / lanes, _ -> bits));
    }

    private static UnsupportedOperationException missing(Object what) {
        return new UnsupportedOperationException(what + " has no vector form here");
    }
}
