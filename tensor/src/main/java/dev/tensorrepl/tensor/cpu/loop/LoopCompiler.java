package dev.tensorrepl.tensor.cpu.loop;

import static java.lang.constant.ConstantDescs.CD_Double;
import static java.lang.constant.ConstantDescs.CD_Object;
import static java.lang.constant.ConstantDescs.CD_double;
import static java.lang.constant.ConstantDescs.CD_int;
import static java.lang.constant.ConstantDescs.CD_long;
import static java.lang.constant.ConstantDescs.CD_void;
import static java.lang.constant.ConstantDescs.INIT_NAME;
import static java.lang.constant.ConstantDescs.MTD_void;

import dev.tensorrepl.tensor.backend.Expr;
import dev.tensorrepl.tensor.backend.ScalarType;
import java.lang.classfile.ClassFile;
import java.lang.classfile.CodeBuilder;
import java.lang.classfile.Label;
import java.lang.classfile.TypeKind;
import java.lang.constant.ClassDesc;
import java.lang.constant.MethodTypeDesc;
import java.lang.invoke.MethodHandles;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.function.Consumer;

/** Turns a {@link Signature} into a class with one {@link Loop}, for what {@link SimdCompiler} cannot do. */
final class LoopCompiler {
    private static final MethodTypeDesc RUN =
            MethodTypeDesc.of(CD_void, CD_long.arrayType(), CD_long.arrayType(), CD_int, CD_int);

    // The slots of Loop.run's parameters.
    private static final int BASES = 1;
    private static final int STRIDES = 2;
    private static final int INDEX = 3;
    private static final int END = 4;

    private final CodeBuilder code;

    private final ScalarCode scalar;
    private final List<Signature.Port> ports;
    private final ScalarType compute;
    private final int[] bases;
    private final int[] strides;
    private final int[] values;
    private final IdentityHashMap<Expr, Runnable> evaluated = new IdentityHashMap<>();

    /** The JVM allows a method 64 KiB of code. */
    static final class TooLong extends IllegalArgumentException {
        private static final long serialVersionUID = 1;

        private TooLong(Throwable cause) {
            super("fuse: the function, or its gradient, is too long for one loop; fuse it in parts", cause);
        }
    }

    private LoopCompiler(CodeBuilder code, Signature signature) {
        this.code = code;
        this.scalar = new ScalarCode(code);

        this.ports = signature.ports();
        this.compute = signature.compute();
        this.bases = new int[ports.size()];
        this.strides = new int[ports.size()];
        this.values = new int[ports.size()];
    }

    static Loop compile(Signature signature) {
        Expr expr = Polynomials.expand(signature.formula().expr(), signature.compute());
        ClassDesc name = ClassDesc.of(Loop.class.getPackageName(), "ScalarLoop");
        byte[] bytes;
        try {
            bytes = build(name, code -> new LoopCompiler(code, signature).emit(expr));
        } catch (IllegalArgumentException e) {
            throw String.valueOf(e.getMessage()).startsWith("Code length") ? new TooLong(e) : e;
        }
        try {
            Class<?> loop =
                    MethodHandles.lookup().defineHiddenClass(bytes, true).lookupClass();
            return loop.asSubclass(Loop.class).getDeclaredConstructor().newInstance();
        } catch (ReflectiveOperationException e) {
            throw new LinkageError("cannot load a generated loop", e);
        }
    }

    private static byte[] build(ClassDesc name, Consumer<CodeBuilder> run) {
        return ClassFile.of()
                .build(
                        name,
                        type -> type.withFlags(ClassFile.ACC_FINAL)
                                .withInterfaceSymbols(ClassDesc.of(Loop.class.getName()))
                                .withMethodBody(
                                        INIT_NAME,
                                        MTD_void,
                                        0,
                                        code -> code.aload(0)
                                                .invokespecial(CD_Object, INIT_NAME, MTD_void)
                                                .return_())
                                .withMethodBody("run", RUN, ClassFile.ACC_PUBLIC, run));
    }

    private void emit(Expr expr) {
        for (int k = 0; k < ports.size(); k++) {
            bases[k] = element(BASES, k);
            strides[k] = element(STRIDES, k);
            if (ports.get(k).access().isInvariant()) {
                read(k);
                values[k] = keep();
            }
        }
        Label top = code.newBoundLabel();
        Label done = code.newLabel();
        code.iload(INDEX).iload(END).if_icmpge(done);
        for (int k = 1; k < ports.size(); k++) {
            if (!ports.get(k).access().isInvariant()) {
                read(k);
                values[k] = keep();
            }
        }
        ScalarType result = ports.getFirst().dtype();
        evaluate(expr).run();
        scalar.cast(compute, result);
        int value = code.allocateLocal(scalar.kind(result));
        code.storeLocal(scalar.kind(result), value);
        scalar.store(result, () -> address(0), () -> code.loadLocal(scalar.kind(result), value));
        code.iinc(INDEX, 1).goto_(top);
        code.labelBinding(done).return_();
    }

    /** Emits the code for a node if it has none yet, and returns what pushes its value. */
    private Runnable evaluate(Expr expr) {
        Runnable push = evaluated.get(expr);
        if (push == null) {
            push = switch (expr) {
                case Expr.Input(int index) -> pushing(values[index + 1]);
                case Expr.Constant(double value) -> () -> scalar.constant(compute, value);
                case Expr.Apply(var primitive, var arguments) -> {
                    scalar.apply(
                            primitive,
                            compute,
                            arguments.stream().map(this::evaluate).toList());
                    yield pushing(keep());
                }
                case Expr.Select(Expr.Condition(var comparison, var left, var right), var ifTrue, var ifFalse) -> {
                    scalar.select(
                            comparison, compute, evaluate(left), evaluate(right), evaluate(ifTrue), evaluate(ifFalse));
                    yield pushing(keep());
                }
            };
            evaluated.put(expr, push);
        }
        return push;
    }

    /** Pushes an input's value in the compute type. */
    private void read(int k) {
        ScalarType dtype = ports.get(k).dtype();
        switch (ports.get(k).access()) {
            case CONTIGUOUS, STRIDED, BROADCAST -> scalar.load(dtype, () -> address(k));
            case COUNTER -> address(k);
            case IMMEDIATE -> {
                code.lload(bases[k]);
                if (dtype == ScalarType.FLOAT64) {
                    code.invokestatic(CD_Double, "longBitsToDouble", MethodTypeDesc.of(CD_double, CD_long));
                }
            }
        }
        if (dtype != compute) {
            scalar.cast(dtype, compute);
        }
    }

    private void address(int k) {
        Signature.Port port = ports.get(k);
        code.lload(bases[k]);
        if (port.access() == Signature.Access.CONTIGUOUS) {
            code.iload(INDEX)
                    .i2l()
                    .loadConstant((long) port.dtype().itemSize())
                    .lmul()
                    .ladd();
        } else if (!port.access().isInvariant()) {
            code.iload(INDEX).i2l().lload(strides[k]).lmul().ladd();
        }
    }

    private int element(int array, int index) {
        int slot = code.allocateLocal(TypeKind.LONG);
        code.aload(array).loadConstant(index).laload().lstore(slot);
        return slot;
    }

    private int keep() {
        int slot = code.allocateLocal(scalar.kind(compute));
        code.storeLocal(scalar.kind(compute), slot);
        return slot;
    }

    private Runnable pushing(int slot) {
        return () -> code.loadLocal(scalar.kind(compute), slot);
    }
}
