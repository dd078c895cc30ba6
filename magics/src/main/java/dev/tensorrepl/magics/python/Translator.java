package dev.tensorrepl.magics.python;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toMap;

import dev.tensorrepl.common.PlainText;
import dev.tensorrepl.magics.python.Expression.Atom;
import dev.tensorrepl.magics.python.Expression.Attribute;
import dev.tensorrepl.magics.python.Expression.Binary;
import dev.tensorrepl.magics.python.Expression.Call;
import dev.tensorrepl.magics.python.Expression.Group;
import dev.tensorrepl.magics.python.Expression.Sequence;
import dev.tensorrepl.magics.python.Expression.Slice;
import dev.tensorrepl.magics.python.Expression.Subscript;
import dev.tensorrepl.magics.python.Expression.Unary;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Writes a Python expression in Java. The compiler says which parts are tensors, and which of several forms exists.
 *
 * @param types the type of a Java expression, or nothing if it does not compile
 */
record Translator(Function<String, Optional<String>> types) {
    private static final Map<String, String> OPERATORS = table("+ add, - sub, * mul, / div, % remainder, ** pow,"
            + " @ matmul, < lt, <= le, > gt, >= ge, == eq, != ne, & bitwiseAnd, | bitwiseOr, ^ bitwiseXor,"
            + " << shiftLeft, >> shiftRight");
    private static final Map<String, String> MIRRORED = table("< >, <= >=, > <, >= <=");

    /** Where camel case is not enough. */
    private static final Map<String, String> NAMES = table("True true, False false, None null, T t, ndim dim,"
            + " clone copy, array tensor, concatenate cat, concat cat, astype to, seed manualSeed, mm matmul,"
            + " bmm matmul, clip clamp, isnan isNaN, isinf isInf, isfinite isFinite, allclose allClose,"
            + " isclose isClose, logsumexp logSumExp, ravel flatten, pi Math.PI, inf Double.POSITIVE_INFINITY");

    private static final Map<String, String> DTYPES =
            table("float FLOAT32, double FLOAT64, half FLOAT16, long INT64, int INT32, bool BOOL");

    /** Only these may lose their names: they are in the same order in Java. */
    private static final List<String> KEYWORDS =
            List.of("size", "shape", "k", "min", "max", "dim", "axis", "keepdim", "keepdims");

    String java(Expression expression) {
        return switch (expression) {
            case Atom(String text) when text.startsWith("'") -> PlainText.quoted(text.substring(1, text.length() - 1));
            case Atom(String text) -> text.matches("True|False|None") ? name(text) : text;
            case Group(Expression inside) -> isTensor(java(inside)) ? java(inside) : "(" + java(inside) + ")";
            case Unary(String operator, Expression operand) -> {
                String value = java(operand);
                yield isTensor(value) ? value + (operator.equals("-") ? ".neg()" : ".bitwiseNot()") : operator + value;
            }
            case Binary(Expression left, String operator, Expression right) -> binary(left, operator, right);
            case Attribute(Expression target, String name)
            when isModule(target) ->
                name.matches("(b?float|u?int)\\d+")
                        ? name.toUpperCase(Locale.ROOT)
                        : DTYPES.getOrDefault(name, name(name));
            case Attribute(Expression target, String name) -> {
                String object = java(target);
                yield isTensor(object)
                        ? object + "." + (name.equals("size") ? "numel" : name(name)) + "()"
                        : object + "." + name;
            }
            case Subscript(Attribute(Expression target, String name), List<Expression> indices)
            when name.equals("shape") -> java(target) + ".size(" + list(indices) + ")";
            case Subscript(Expression target, List<Expression> indices) ->
                firstThatCompiles(
                        java(target) + "[" + (indices.getFirst() instanceof Slice ? "" : java(indices.getFirst()))
                                + "]",
                        java(target) + ".get(" + indices(indices, false) + ")");
            case Call call -> call(call);
            case Sequence(List<Expression> items) -> "List.of(" + list(items) + ")";
            case Slice(List<Expression> bounds) ->
                bounds.stream().map(this::inIndexText).collect(joining(":"));
        };
    }

    boolean isTensor(String java) {
        return types.apply(java).filter(type -> type.matches("(.*\\.)?Tensor")).isPresent();
    }

    /** The name of the method that does an operator's work. */
    static String method(String operator) {
        return OPERATORS.getOrDefault(operator, operator);
    }

    /** The arguments of {@code get}, or of {@code set}, which takes no plain numbers. */
    String indices(List<Expression> indices, boolean toSet) {
        boolean plain = indices.stream()
                .noneMatch(index -> index instanceof Slice || java(index).matches("null|\\.{3}"));
        if (plain && (!toSet || isTensor(java(indices.getFirst())))) {
            return list(indices);
        }
        String text = indices.stream().map(this::inIndexText).collect(joining(", ", "\"", "\""));
        return text.replace(" + \"\"", "");
    }

    private String inIndexText(Expression index) {
        String java = java(index);
        if (index instanceof Slice || java.matches("-?\\d*|\\.{3}|null")) {
            return java.equals("null") ? "None" : java;
        } else if (types.apply(java).filter(type -> type.matches("int|long")).isEmpty()) {
            throw new IllegalArgumentException("not a whole number: " + java);
        }
        return "\" + " + (index instanceof Binary ? "(" + java + ")" : java) + " + \"";
    }

    private String binary(Expression first, String operator, Expression second) {
        String left = java(first);
        String right = java(second);
        if (isTensor(left)) {
            return left + "." + method(operator) + "(" + bare(second) + ")";
        } else if (!isTensor(right)) {
            return operator.equals("**")
                    ? "Math.pow(" + bare(first) + ", " + bare(second) + ")"
                    : left + " " + operator + " " + right;
        }
        return switch (operator) {
            case "-" -> right + ".neg().add(" + bare(first) + ")";
            case "/" -> right + ".reciprocal().mul(" + bare(first) + ")";
            case "**", "%", "<<", ">>" -> "tensor(" + bare(first) + ")." + method(operator) + "(" + right + ")";
            default -> right + "." + method(MIRRORED.getOrDefault(operator, operator)) + "(" + bare(first) + ")";
        };
    }

    private String call(Call call) {
        List<Expression> arguments = new ArrayList<>(call.arguments());
        Map<String, Expression> keywords = new HashMap<>(call.keywords());
        KEYWORDS.stream().filter(keywords::containsKey).forEach(keyword -> arguments.add(keywords.remove(keyword)));
        String after = "";
        if (keywords.containsKey("dtype")) {
            after += ".to(" + java(keywords.remove("dtype")) + ")";
        }
        if (keywords.containsKey("device")) {
            after += ".to(" + java(keywords.remove("device")).replaceFirst("^\".*", "Device.of($0)") + ")";
        }
        if (keywords.containsKey("requires_grad")) {
            after += ".requiresGrad_(" + java(keywords.remove("requires_grad")).replace("true", "") + ")";
        }
        if (!keywords.isEmpty()) {
            throw new IllegalArgumentException("no such argument: " + keywords.keySet());
        }
        return switch (call.function()) {
                    case Attribute(Expression target, String name)
                    when !isModule(target) -> method(java(target), name, arguments);
                    case Attribute(Expression _, String name) -> function(name, arguments);
                    case Expression other -> function(java(other), arguments);
                }
                + after;
    }

    private String method(String target, String name, List<Expression> arguments) {
        String asTyped = target + "." + name + "(" + list(arguments) + ")";
        if (!isTensor(target)) {
            return asTyped;
        } else if (DTYPES.containsKey(name)) {
            return target + ".to(" + DTYPES.get(name) + ")";
        }
        String renamed = name.equals("size") && arguments.isEmpty() ? "shape" : name(name);
        return target + "." + renamed + "(" + spread(arguments) + ")";
    }

    private String function(String name, List<Expression> arguments) {
        String renamed = name(name);
        if (arguments.isEmpty()) {
            return renamed + "()";
        }
        Expression first = arguments.getFirst();
        List<Expression> rest = arguments.subList(1, arguments.size());
        if (renamed.equals("tensor") && first instanceof Sequence) {
            String literal = literal(first);
            String type =
                    literal.matches("[-{}, \\d]*") ? "long" : literal.matches(".*(true|false).*") ? "boolean" : "float";
            String brackets = "[]"
                    .repeat(literal.length() - literal.replaceFirst("^\\{+", "").length());
            return "tensor(new " + type + brackets + " " + literal + ")";
        } else if (renamed.matches("cat|stack")) {
            return renamed + "(" + (rest.isEmpty() ? "0" : list(rest)) + ", " + spread(List.of(first)) + ")";
        } else if (renamed.equals("full")) {
            return "full(" + list(rest) + ", " + spread(List.of(first)) + ")";
        } else if (name.equals("len")) {
            return firstThatCompiles(
                    java(first) + ".size(0)",
                    java(first) + ".size()",
                    java(first) + ".length()",
                    java(first) + ".length");
        }
        String asTyped = name + "(" + list(arguments) + ")";
        return firstThatCompiles(
                asTyped,
                renamed + "(" + spread(arguments) + ")",
                isTensor(java(first)) ? method(java(first), name, rest) : asTyped);
    }

    private String literal(Expression item) {
        return item instanceof Sequence(List<Expression> items)
                ? items.stream().map(this::literal).collect(joining(", ", "{", "}"))
                : java(item).replaceFirst("^-?[\\d.]*[.e][-+\\de]*$", "$0f");
    }

    /** A list in last place becomes varargs, and one before it an array of dimensions. */
    private String spread(List<Expression> arguments) {
        return IntStream.range(0, arguments.size())
                .mapToObj(at -> !(arguments.get(at) instanceof Sequence(List<Expression> items))
                        ? bare(arguments.get(at))
                        : at == arguments.size() - 1 ? list(items) : "new int[] {" + list(items) + "}")
                .collect(joining(", "));
    }

    private String list(List<Expression> items) {
        return items.stream().map(this::bare).collect(joining(", "));
    }

    private String bare(Expression expression) {
        return java(expression instanceof Group(Expression inside) ? inside : expression);
    }

    /** Or else the last. */
    private String firstThatCompiles(String... forms) {
        return Stream.of(forms)
                .limit(forms.length - 1L)
                .filter(form -> types.apply(form).isPresent())
                .findFirst()
                .orElse(forms[forms.length - 1]);
    }

    private boolean isModule(Expression expression) {
        return switch (expression) {
            case Atom(String text) ->
                text.matches("torch|np|numpy|F|plt") && types.apply(text).isEmpty();
            case Attribute(Expression target, String name) ->
                name.matches("random|linalg|nn|functional|cuda") && isModule(target);
            default -> false;
        };
    }

    private static String name(String python) {
        return NAMES.getOrDefault(
                python,
                Pattern.compile("(?<=.)_(\\p{Ll})")
                        .matcher(python)
                        .replaceAll(match -> match.group(1).toUpperCase(Locale.ROOT)));
    }

    private static Map<String, String> table(String pairs) {
        return Stream.of(pairs.split(", "))
                .map(pair -> pair.split(" "))
                .collect(toMap(pair -> pair[0], pair -> pair[1]));
    }
}
