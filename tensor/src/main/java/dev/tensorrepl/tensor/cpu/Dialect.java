package dev.tensorrepl.tensor.cpu;

import dev.tensorrepl.tensor.DType;
import dev.tensorrepl.tensor.backend.Expr;
import dev.tensorrepl.tensor.backend.Primitive;
import java.lang.classfile.TypeKind;
import java.util.List;

/** Emits the bytecode for values of one form: single elements or vectors. Operands are on the stack. */
interface Dialect {
    /** How many elements one value has. */
    int lanes();

    /** The kind of local variable that holds a value. */
    TypeKind kind(DType dtype);

    /** Turns a single element into a value. */
    void spread(DType dtype, Runnable element);

    void load(DType dtype, Runnable address);

    void store(DType dtype, Runnable address, Runnable value);

    /** Casts the value on the stack. A cast to BOOL always leaves 0 or 1. */
    void cast(DType from, DType to);

    void apply(Primitive primitive, DType dtype, List<Runnable> arguments);

    void select(
            Expr.Comparison comparison, DType dtype, Runnable left, Runnable right, Runnable ifTrue, Runnable ifFalse);
}
