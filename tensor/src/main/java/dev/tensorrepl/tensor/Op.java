package dev.tensorrepl.tensor;

import static dev.tensorrepl.tensor.backend.Expr.Input.X;
import static dev.tensorrepl.tensor.backend.Expr.Input.Y;
import static dev.tensorrepl.tensor.backend.Expr.constant;

import dev.tensorrepl.tensor.backend.Expr;
import dev.tensorrepl.tensor.backend.Formula;
import dev.tensorrepl.tensor.backend.Primitive;

/** The table of elementwise ops. A new op is a row here and a method on {@link Tensor}. */
@SuppressWarnings("ImmutableEnumChecker") // Formulas are immutable.
enum Op {
    ADD("add", Rule.ANY, X.plus(Y)),
    SUB("sub", Rule.NUMBER, X.minus(Y)),
    MUL("mul", Rule.ANY, X.times(Y)),
    DIV("div", Rule.FLOAT, X.over(Y)),
    POW("pow", Rule.NUMBER, X.apply(Primitive.POW, Y)),
    SQUARE("pow", Rule.NUMBER, X.times(X)),
    NEG("neg", Rule.NUMBER, X.apply(Primitive.NEG)),
    ABS("abs", Rule.NUMBER, X.apply(Primitive.ABS)),
    RELU("relu", Rule.NUMBER, X.lessThan(constant(0)).select(constant(0), X)),
    SQRT("sqrt", Rule.FLOAT, X.apply(Primitive.SQRT)),
    EXP("exp", Rule.FLOAT, X.apply(Primitive.EXP)),
    LOG("log", Rule.FLOAT, X.apply(Primitive.LOG)),
    TANH("tanh", Rule.FLOAT, X.apply(Primitive.TANH)),
    SIGMOID(
            "sigmoid",
            Rule.FLOAT,
            constant(1).over(X.apply(Primitive.NEG).apply(Primitive.EXP).plus(constant(1))));

    /** How the promoted dtype of the inputs becomes the dtype of the result. */
    private enum Rule {
        ANY,
        /** BOOL is refused. */
        NUMBER,
        /** What is not a float becomes FLOAT32. */
        FLOAT
    }

    final String title;
    final Formula formula;
    private final Rule rule;

    Op(String title, Rule rule, Expr expr) {
        this.title = title;
        this.rule = rule;
        this.formula = new Formula(expr);
    }

    DType resultType(DType promoted) {
        if (rule == Rule.NUMBER && promoted == DType.BOOL) {
            throw new IllegalArgumentException(title + ": not defined for BOOL; convert first, as with to(INT32)");
        }
        return rule == Rule.FLOAT && !promoted.isFloatingPoint() ? DType.FLOAT32 : promoted;
    }
}
