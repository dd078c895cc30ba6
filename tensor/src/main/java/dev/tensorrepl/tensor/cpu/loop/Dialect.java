package dev.tensorrepl.tensor.cpu.loop;

import dev.tensorrepl.tensor.backend.Expr;
import dev.tensorrepl.tensor.backend.Primitive;
import dev.tensorrepl.tensor.backend.ScalarType;
import java.lang.classfile.TypeKind;
import java.util.List;

/** Emits the bytecode for values of one form: single elements or vectors. Operands are on the stack. */
interface Dialect {
    /** How many elements one value has. */
    int lanes();

    /** The kind of local variable that holds a value. */
    TypeKind kind(ScalarType dtype);

    /** Turns a single element into a value. */
    void spread(ScalarType dtype, Runnable element);

    void load(ScalarType dtype, Runnable address);

    void store(ScalarType dtype, Runnable address, Runnable value);

    /** Casts the value on the stack. A cast to BOOL always leaves 0 or 1. */
    void cast(ScalarType from, ScalarType to);

    void apply(Primitive primitive, ScalarType dtype, List<Runnable> arguments);

    void select(
            Expr.Comparison comparison,
            ScalarType dtype,
            Runnable left,
            Runnable right,
            Runnable ifTrue,
            Runnable ifFalse);
}
