package dev.tensorrepl.magics.python;

import java.util.List;
import java.util.Map;

/** The syntax tree of a Python expression, as far as array code uses the language. */
sealed interface Expression {
    /** A name, a number or a string, as typed. */
    record Atom(String text) implements Expression {}

    record Unary(String operator, Expression operand) implements Expression {}

    record Binary(Expression left, String operator, Expression right) implements Expression {}

    record Attribute(Expression target, String name) implements Expression {}

    record Call(Expression function, List<Expression> arguments, Map<String, Expression> keywords)
            implements Expression {}

    record Subscript(Expression target, List<Expression> indices) implements Expression {}

    /** Such as {@code 1:n:2}. A bound that is left out is an empty atom. */
    record Slice(List<Expression> bounds) implements Expression {}

    /** A list or a tuple. */
    record Sequence(List<Expression> items) implements Expression {}

    record Group(Expression inside) implements Expression {}
}
