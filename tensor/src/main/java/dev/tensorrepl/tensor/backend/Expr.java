package dev.tensorrepl.tensor.backend;

import java.util.List;

/**
 * A formula for one element. All of it is evaluated in one dtype. A node may be used more than once, and is then
 * evaluated once, so nodes are told apart by identity.
 */
public sealed interface Expr {
    record Input(int index) implements Expr {
        public static final Expr X = new Input(0);
        public static final Expr Y = new Input(1);
        public static final Expr Z = new Input(2);
    }

    record Constant(double value) implements Expr {}

    record Apply(Primitive primitive, List<Expr> arguments) implements Expr {}

    record Select(Condition condition, Expr ifTrue, Expr ifFalse) implements Expr {}

    /** A comparison, which is false if either side is NaN. */
    record Condition(Comparison comparison, Expr left, Expr right) {
        public Expr select(Expr ifTrue, Expr ifFalse) {
            return new Select(this, ifTrue, ifFalse);
        }
    }

    enum Comparison {
        EQ,
        LT
    }

    static Expr constant(double value) {
        return new Constant(value);
    }

    default Expr apply(Primitive primitive) {
        return new Apply(primitive, List.of(this));
    }

    default Expr apply(Primitive primitive, Expr other) {
        return new Apply(primitive, List.of(this, other));
    }

    default Expr plus(Expr other) {
        return apply(Primitive.ADD, other);
    }

    default Expr minus(Expr other) {
        return apply(Primitive.SUB, other);
    }

    default Expr times(Expr other) {
        return apply(Primitive.MUL, other);
    }

    default Expr over(Expr other) {
        return apply(Primitive.DIV, other);
    }

    default Condition lessThan(Expr other) {
        return new Condition(Comparison.LT, this, other);
    }

    default Condition equalTo(Expr other) {
        return new Condition(Comparison.EQ, this, other);
    }
}
