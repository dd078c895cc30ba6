package dev.tensorrepl.tensor.backend;

/** An expression with an identity, under which backends cache the code that they generate for it. */
public final class Formula {
    /** The input itself: with the casts around it, this is every copy, conversion and fill. */
    public static final Formula COPY = new Formula(Expr.Input.X);

    public static final Formula ADD = new Formula(Expr.Input.X.plus(Expr.Input.Y));
    public static final Formula DIVIDE = new Formula(Expr.Input.X.over(Expr.Input.Y));
    public static final Formula MAX = new Formula(Expr.Input.X.apply(Primitive.MAX, Expr.Input.Y));

    private final Expr expr;

    public Formula(Expr expr) {
        this.expr = expr;
    }

    public Expr expr() {
        return expr;
    }
}
