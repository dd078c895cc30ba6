package dev.tensorrepl.tensor.ops;

import static java.util.Objects.requireNonNull;

import dev.tensorrepl.tensor.backend.Expr;
import dev.tensorrepl.tensor.backend.Formula;
import dev.tensorrepl.tensor.backend.ScalarType;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Several elementwise ops as one formula, with its gradients. Like traces share one, and so share their kernels. */
final class FusedFunction {
    private static final Map<List<Line>, FusedFunction> KNOWN = new ConcurrentHashMap<>();

    sealed interface Line {}

    record Input(int term) implements Line {}

    /**
     * @param op null for a change of dtype alone
     * @param sources earlier lines
     * @param recorded false inside {@code noGrad}
     */
    record Apply(@Nullable Op op, ScalarType compute, List<Integer> sources, boolean recorded) implements Line {}

    final Formula formula;
    final ScalarType compute;

    /** The terms that the result depends on, as the formula numbers them. */
    final List<Integer> inputs = new ArrayList<>();

    private final List<Line> lines;

    /** Null for a line that the result does not depend on. */
    private final @Nullable Expr[] values;

    private final Map<Integer, Optional<PartialDerivative>> partials = new ConcurrentHashMap<>();

    private FusedFunction(List<Line> lines, ScalarType result) {
        this.lines = lines;
        this.values = new @Nullable Expr[lines.size()];
        this.formula = new Formula(valueOf(lines.size() - 1));
        this.compute = computeType(result);
    }

    /** The last line is the result. */
    static FusedFunction of(List<Line> lines, ScalarType result) {
        if (lines.getLast() instanceof Input) {
            // Nothing in such a line tells the dtype.
            return of(
                    Stream.concat(lines.stream(), Stream.of(new Apply(null, result, List.of(lines.size() - 1), true)))
                            .toList(),
                    result);
        }
        FusedFunction known = KNOWN.get(lines);
        return known != null ? known : KNOWN.computeIfAbsent(List.copyOf(lines), own -> new FusedFunction(own, result));
    }

    /** Returns empty if no gradient reaches the input, as when it is only compared. */
    Optional<PartialDerivative> partial(int input) {
        return partials.computeIfAbsent(
                input, _ -> Optional.ofNullable(gradientOf(inputs.get(input))).map(PartialDerivative::new));
    }

    private Expr valueOf(int number) {
        Expr value = values[number];
        if (value == null) {
            value = switch (lines.get(number)) {
                case Input(int term) -> {
                    if (!inputs.contains(term)) {
                        inputs.add(term);
                    }
                    yield new Expr.Input(inputs.indexOf(term));
                }
                case Apply apply -> {
                    Expr result = substitute(
                            apply.op() == null
                                    ? Expr.Input.X
                                    : apply.op().formula.expr(),
                            apply,
                            Map.of());
                    yield apply.compute() == ScalarType.BOOL ? truth(result) : result;
                }
            };
            values[number] = value;
        }
        return value;
    }

    /** The chain rule, from the last line back. The values that it needs are computed again, so none is saved. */
    private @Nullable Expr gradientOf(int term) {
        Map<Integer, Expr> gradients = new HashMap<>(Map.of(lines.size() - 1, PartialDerivative.G));
        Expr total = null;
        for (int number = lines.size() - 1; number >= 0; number--) {
            Expr gradient = gradients.get(number);
            if (gradient != null && lines.get(number).equals(new Input(term))) {
                total = total == null ? gradient : total.plus(gradient);
            } else if (gradient != null
                    && lines.get(number) instanceof Apply apply
                    && apply.recorded()
                    && apply.compute().isFloatingPoint()) {
                List<Expr> slopes = apply.op() == null ? List.of(PartialDerivative.G) : apply.op().gradients;
                for (int k = 0; k < Math.min(slopes.size(), apply.sources().size()); k++) {
                    gradients.merge(
                            apply.sources().get(k),
                            substitute(
                                    slopes.get(k),
                                    apply,
                                    Map.of(PartialDerivative.G, gradient, PartialDerivative.OUT, valueOf(number))),
                            Expr::plus);
                }
            }
        }
        return total;
    }

    private Expr substitute(Expr template, Apply line, Map<Expr, Expr> special) {
        return template.rewrite(node -> {
            if (!(node instanceof Expr.Input(int index))) {
                return node;
            }
            Expr value = index < 0
                    ? requireNonNull(special.get(node))
                    : valueOf(line.sources().get(index));
            return line.compute() == ScalarType.BOOL ? truth(value) : value;
        });
    }

    /** One type has to serve every line. Floats lose nothing in a wider one, but integers wrap and divide in their own. */
    private ScalarType computeType(ScalarType result) {
        List<Apply> used = IntStream.range(0, values.length)
                .filter(number -> values[number] != null)
                .mapToObj(lines::get)
                .flatMap(line -> line instanceof Apply apply && apply.compute() != ScalarType.BOOL
                        ? Stream.of(apply)
                        : Stream.empty())
                .toList();
        ScalarType common = used.stream()
                .map(Apply::compute)
                .reduce(result, Promotion::common)
                .arithmetic();
        ScalarType chosen = common;
        for (Apply line : used) {
            if (line.compute() == common || line.compute().isFloatingPoint()) {
                continue;
            } else if (line.op() == null || (line.op().rule != DTypeRule.TEST && line.op().rule != DTypeRule.CHOICE)) {
                throw mixed(line, common);
            }
            chosen = common.isFloatingPoint() && line.compute().itemSize() > Short.BYTES ? ScalarType.FLOAT64 : chosen;
        }
        for (Apply line : used) {
            if (line.op() == Op.NEXT_AFTER && line.compute() != chosen) {
                throw mixed(line, chosen);
            }
        }
        return chosen;
    }

    private static IllegalArgumentException mixed(Apply line, ScalarType other) {
        return new IllegalArgumentException("fuse: " + (line.op() == null ? "to" : line.op().title) + " computes in "
                + line.compute() + " and another op in " + other
                + ", which one loop cannot do; convert first, or move it out of the function");
    }

    private static Expr truth(Expr value) {
        return value.equalTo(Expr.ZERO).fails();
    }
}
