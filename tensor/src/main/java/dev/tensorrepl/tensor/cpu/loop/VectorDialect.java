package dev.tensorrepl.tensor.cpu.loop;

import static java.lang.constant.ConstantDescs.CD_int;
import static java.lang.constant.ConstantDescs.CD_long;
import static java.lang.constant.ConstantDescs.CD_void;

import dev.tensorrepl.tensor.backend.Expr;
import dev.tensorrepl.tensor.backend.Halves;
import dev.tensorrepl.tensor.backend.Primitive;
import dev.tensorrepl.tensor.backend.ScalarType;
import java.lang.classfile.CodeBuilder;
import java.lang.classfile.TypeKind;
import java.lang.constant.ClassDesc;
import java.lang.constant.MethodTypeDesc;
import java.lang.foreign.MemorySegment;
import java.nio.ByteOrder;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;

/** Vector API calls. Species and operators are constants in the code, which is what lets C2 turn them into SIMD. */
record VectorDialect(CodeBuilder code, int lanes) implements Dialect {
    private static final ClassDesc VECTOR = api("Vector");
    private static final ClassDesc SPECIES = api("VectorSpecies");
    private static final ClassDesc MASK = api("VectorMask");
    private static final ClassDesc OPERATORS = api("VectorOperators");
    private static final ClassDesc UNARY = OPERATORS.nested("Unary");
    private static final ClassDesc BINARY = OPERATORS.nested("Binary");
    private static final ClassDesc SEGMENT = ClassDesc.of(MemorySegment.class.getName());
    private static final ClassDesc ORDER = ClassDesc.of(ByteOrder.class.getName());
    private static final int NARROWEST_VECTOR_BYTES = 8;
    private static final Set<Primitive> PRIMITIVES = EnumSet.of(
            Primitive.ADD,
            Primitive.SUB,
            Primitive.MUL,
            Primitive.DIV,
            Primitive.NEG,
            Primitive.SQRT,
            Primitive.MAX,
            Primitive.MIN,
            Primitive.ABS,
            Primitive.FMA,
            Primitive.BITS_AND,
            Primitive.BITS_OR,
            Primitive.BITS_XOR,
            Primitive.TO_EXPONENT,
            Primitive.FROM_EXPONENT);

    /** How many lanes a vector loop for this signature has, or 0 if there can be none. */
    static int lanesFor(Signature signature) {
        int widest = signature.compute().itemSize();
        int narrowest = widest;
        for (Signature.Port port : signature.ports()) {
            if (port.access() == Signature.Access.CONTIGUOUS && !Halves.includes(port.dtype())) {
                widest = Math.max(widest, port.dtype().itemSize());
                narrowest = Math.min(narrowest, port.dtype().itemSize());
            } else if (!port.access().isInvariant()) {
                return 0;
            }
        }
        int lanes = VectorApi.BITS / Byte.SIZE / widest;
        boolean possible = lanes > 1 && lanes * narrowest >= NARROWEST_VECTOR_BYTES;
        return possible
                        && Series.expand(signature.formula().expr(), signature.compute()).nodes().stream()
                                .allMatch(node ->
                                        !(node instanceof Expr.Apply apply) || PRIMITIVES.contains(apply.primitive()))
                ? lanes
                : 0;
    }

    @Override
    public TypeKind kind(ScalarType dtype) {
        return TypeKind.REFERENCE;
    }

    @Override
    public void spread(ScalarType dtype, Runnable element) {
        Lane lane = Lane.of(dtype);
        species(dtype);
        element.run();
        code.conversion(lane.stackKind(), lane.kind);
        code.invokestatic(type(dtype), "broadcast", MethodTypeDesc.of(type(dtype), SPECIES, lane.type()));
    }

    @Override
    public void load(ScalarType dtype, Runnable address) {
        species(dtype);
        place(address);
        code.invokestatic(
                type(dtype), "fromMemorySegment", MethodTypeDesc.of(type(dtype), SPECIES, SEGMENT, CD_long, ORDER));
    }

    @Override
    public void store(ScalarType dtype, Runnable address, Runnable value) {
        value.run();
        place(address);
        code.invokevirtual(type(dtype), "intoMemorySegment", MethodTypeDesc.of(CD_void, SEGMENT, CD_long, ORDER));
    }

    @Override
    public void cast(ScalarType from, ScalarType to) {
        if (to == ScalarType.BOOL) {
            int value = code.allocateLocal(TypeKind.REFERENCE);
            code.astore(value);
            Runnable zero = () -> constant(from, 0);
            select(Expr.Comparison.EQ, from, () -> code.aload(value), zero, zero, () -> constant(from, 1));
        }
        // The same steps as the scalar casts take, so that out-of-range values come out the same.
        if ((from.isFloatingPoint() && to.itemSize() < Integer.BYTES)
                || (from == ScalarType.UINT8 && to.isFloatingPoint())) {
            convert(from, ScalarType.INT32);
            convert(ScalarType.INT32, to);
        } else {
            convert(from, to);
        }
    }

    @Override
    public void apply(Primitive primitive, ScalarType dtype, List<Runnable> arguments) {
        boolean unsigned = dtype == ScalarType.UINT8;
        switch (primitive) {
            case ADD, SUB, MUL, DIV, NEG, SQRT -> lanewise(primitive.name(), dtype, arguments);
            case MAX, MIN -> lanewise((unsigned ? "U" : "") + primitive.name(), dtype, arguments);
            case ABS -> {
                if (unsigned) {
                    arguments.getFirst().run();
                } else {
                    lanewise("ABS", dtype, arguments);
                }
            }
            case BITS_AND, BITS_OR, BITS_XOR -> {
                String operator = primitive.name().substring("BITS_".length());
                if (dtype.isFloatingPoint()) {
                    onBits(operator, dtype, arguments);
                } else {
                    lanewise(operator, dtype, arguments);
                }
            }
            case FMA -> {
                arguments.forEach(Runnable::run);
                code.invokevirtual(type(dtype), "fma", MethodTypeDesc.of(type(dtype), VECTOR, VECTOR));
            }
            case TO_EXPONENT -> onBits("LSHL", dtype, arguments);
            case FROM_EXPONENT -> onBits("LSHR", dtype, arguments);
            default -> throw new IllegalArgumentException(primitive + " has no vector form");
        }
    }

    @Override
    public void select(
            Expr.Comparison comparison,
            ScalarType dtype,
            Runnable left,
            Runnable right,
            Runnable ifTrue,
            Runnable ifFalse) {
        ifFalse.run();
        ifTrue.run();
        left.run();
        operator((comparison != Expr.Comparison.EQ && dtype == ScalarType.UINT8 ? "U" : "") + comparison);
        right.run();
        code.invokevirtual(type(dtype), "compare", MethodTypeDesc.of(MASK, OPERATORS.nested("Comparison"), VECTOR));
        code.invokevirtual(type(dtype), "blend", MethodTypeDesc.of(type(dtype), VECTOR, MASK));
    }

    private void lanewise(String operator, ScalarType dtype, List<Runnable> arguments) {
        arguments.getFirst().run();
        operator(operator);
        if (arguments.size() == 1) {
            code.invokevirtual(type(dtype), "lanewise", MethodTypeDesc.of(type(dtype), UNARY));
        } else {
            arguments.getLast().run();
            code.invokevirtual(type(dtype), "lanewise", MethodTypeDesc.of(type(dtype), BINARY, VECTOR));
        }
    }

    /** Applies an integer operator to the bits of floats. With one argument, it shifts by the mantissa's width. */
    private void onBits(String operator, ScalarType dtype, List<Runnable> arguments) {
        ScalarType integer = dtype == ScalarType.FLOAT32 ? ScalarType.INT32 : ScalarType.INT64;
        MethodTypeDesc view = MethodTypeDesc.of(type(integer));
        arguments.getFirst().run();
        code.invokevirtual(type(dtype), "viewAsIntegralLanes", view);
        operator(operator);
        ClassDesc second = VECTOR;
        if (arguments.size() == 1) {
            new ScalarDialect(code)
                    .constant(integer, (dtype == ScalarType.FLOAT32 ? Float.PRECISION : Double.PRECISION) - 1);
            second = Lane.of(integer).type();
        } else {
            arguments.getLast().run();
            code.invokevirtual(type(dtype), "viewAsIntegralLanes", view);
        }
        code.invokevirtual(type(integer), "lanewise", MethodTypeDesc.of(type(integer), BINARY, second));
        code.invokevirtual(type(integer), "viewAsFloatingLanes", MethodTypeDesc.of(type(dtype)));
    }

    private void convert(ScalarType from, ScalarType to) {
        if (Lane.of(from) == Lane.of(to)) {
            return;
        }
        String name = Lane.of(from).title.charAt(0) + "2" + Lane.of(to).title.charAt(0);
        operator(from == ScalarType.UINT8 ? "ZERO_EXTEND_" + name : name);
        species(to);
        code.iconst_0();
        code.invokevirtual(
                VECTOR, "convertShape", MethodTypeDesc.of(VECTOR, OPERATORS.nested("Conversion"), SPECIES, CD_int));
        code.checkcast(type(to));
    }

    private void constant(ScalarType dtype, double value) {
        spread(dtype, () -> new ScalarDialect(code).constant(dtype, value));
    }

    private void place(Runnable address) {
        code.getstatic(ScalarDialect.RAW, "ALL", SEGMENT);
        address.run();
        code.getstatic(ScalarDialect.RAW, "ORDER", ORDER);
    }

    private void species(ScalarType dtype) {
        code.getstatic(type(dtype), "SPECIES_" + lanes * dtype.itemSize() * Byte.SIZE, SPECIES);
    }

    private void operator(String name) {
        code.getstatic(OPERATORS, name, VectorApi.operatorType(name));
    }

    private static ClassDesc type(ScalarType dtype) {
        return api(Lane.of(dtype).title + "Vector");
    }

    private static ClassDesc api(String name) {
        return ClassDesc.of(VectorApi.PACKAGE, name);
    }
}
