package dev.tensorrepl.tensor.backend;

import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.function.UnaryOperator;

/**
 * A formula for one element. All of it is evaluated in one dtype. A node may be used more than once, and is then
 * evaluated once, so nodes are told apart by identity.
 */
public sealed interface Expr {
    Expr ZERO = constant(0);
    Expr ONE = constant(1);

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

        /** Returns 1 where it holds, and else 0. */
        public Expr holds() {
            return select(ONE, ZERO);
        }

        /** Returns 0 where it holds, and else 1. */
        public Expr fails() {
            return select(ZERO, ONE);
        }
    }

    enum Comparison {
        EQ,
        LT,
        LE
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

    default Expr plus(double number) {
        return plus(constant(number));
    }

    default Expr times(double number) {
        return times(constant(number));
    }

    default Expr negated() {
        return apply(Primitive.NEG);
    }

    default Expr squared() {
        return times(this);
    }

    /** This expression must be a float that is not negative. */
    default Expr withSignOf(Expr other) {
        return apply(Primitive.BITS_OR, other.apply(Primitive.BITS_AND, constant(-0.0)));
    }

    default Condition atMost(Expr other) {
        return new Condition(Comparison.LE, this, other);
    }

    /** The nodes that this one is computed from. */
    private List<Expr> parts() {
        return switch (this) {
            case Input _, Constant _ -> List.of();
            case Apply apply -> apply.arguments();
            case Select(var condition, var ifTrue, var ifFalse) ->
                List.of(condition.left(), condition.right(), ifTrue, ifFalse);
        };
    }

    /** Returns every node once, after those that it is computed from. */
    default List<Expr> nodes() {
        List<Expr> nodes = new ArrayList<>();
        rewrite(node -> {
            nodes.add(node);
            return node;
        });
        return nodes;
    }

    /** Replaces each node, after those that it is computed from. */
    default Expr rewrite(UnaryOperator<Expr> rule) {
        return rewrite(rule, new IdentityHashMap<>());
    }

    private Expr rewrite(UnaryOperator<Expr> rule, IdentityHashMap<Expr, Expr> done) {
        Expr result = done.get(this);
        if (result == null) {
            List<Expr> parts = new ArrayList<>();
            for (Expr part : parts()) {
                parts.add(part.rewrite(rule, done));
            }
            result = rule.apply(
                    switch (this) {
                        case Input _, Constant _ -> this;
                        case Apply apply -> new Apply(apply.primitive(), parts);
                        case Select select ->
                            new Condition(select.condition().comparison(), parts.get(0), parts.get(1))
                                    .select(parts.get(2), parts.get(3));
                    });
            done.put(this, result);
        }
        return result;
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
