package dev.tensorrepl.nn.ops;

import static java.util.stream.Collectors.joining;

import dev.tensorrepl.common.PlainText;
import dev.tensorrepl.common.Words;
import dev.tensorrepl.tensor.core.Layout;
import dev.tensorrepl.tensor.core.TensorImpl;
import dev.tensorrepl.tensor.core.Views;
import dev.tensorrepl.tensor.ops.Elementwise;
import dev.tensorrepl.tensor.ops.Op;
import dev.tensorrepl.tensor.ops.Products;
import dev.tensorrepl.tensor.ops.Reduction;
import java.util.Arrays;
import java.util.List;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** Einstein's notation, as matrix products from left to right. */
public final class Einsum {
    private static final String OP = "einsum";

    /** The dimensions of an ellipsis get characters from this one on, counted from the last. */
    private static final char FIRST_UNNAMED = 0x100;

    /** A tensor with a distinct letter for each dimension. */
    private record Factor(String letters, TensorImpl tensor) {
        long size(int letter) {
            return letters.indexOf(letter) < 0 ? 1 : tensor.size(letters.indexOf(letter));
        }

        TensorImpl ordered(String order) {
            return Views.permute(tensor, order.chars().map(letters::indexOf).toArray());
        }

        long count(String some) {
            return some.chars().mapToLong(this::size).reduce(1, (a, b) -> a * b);
        }

        Factor keeping(IntPredicate kept) {
            int[] dims = IntStream.range(0, letters.length())
                    .filter(dim -> !kept.test(letters.charAt(dim)))
                    .toArray();
            return dims.length == 0
                    ? this
                    : new Factor(
                            only(letters, kept),
                            Reduction.SUM.apply(tensor, false, dims).to(tensor.dtype));
        }
    }

    private Einsum() {}

    public static TensorImpl apply(String equation, List<TensorImpl> tensors) {
        String[] sides = equation.replace(" ", "").split("->", -1);
        List<String> terms = List.of(sides[0].split(",", -1));
        if (sides.length > 2
                || terms.size() != tensors.size()
                || !Stream.concat(terms.stream(), Stream.of(sides).skip(1))
                        .allMatch(term -> term.matches("[a-zA-Z]*(\\.\\.\\.)?[a-zA-Z]*"))) {
            throw new IllegalArgumentException(OP + ": " + PlainText.quoted(equation) + " is not an equation for "
                    + Words.count(tensors.size(), "tensor") + ", as \"ij,jk->ik\" is for two");
        }
        List<Factor> factors = IntStream.range(0, terms.size())
                .mapToObj(k -> factor(terms.get(k), TensorImpl.argument(OP, tensors.get(k))))
                .toList();
        String all = factors.stream().map(Factor::letters).collect(joining());
        String unnamed = unnamed((int)
                all.chars().filter(letter -> letter >= FIRST_UNNAMED).distinct().count());
        String result = sides.length == 2
                ? sides[1].replace("...", unnamed)
                : unnamed
                        + text(sides[0].chars()
                                .filter(letter -> Character.isLetter(letter)
                                        && sides[0].indexOf(letter) == sides[0].lastIndexOf(letter))
                                .sorted());
        if (result.chars().distinct().count() < result.length()
                || result.chars().anyMatch(letter -> all.indexOf(letter) < 0)) {
            throw new IllegalArgumentException(
                    OP + ": each letter of the result must be there once, and in an input, unlike in "
                            + PlainText.quoted(equation));
        }
        all.chars().distinct().forEach(letter -> {
            List<Long> sizes = factors.stream()
                    .map(factor -> factor.size(letter))
                    .filter(size -> size != 1)
                    .distinct()
                    .toList();
            if (sizes.size() > 1) {
                throw new IllegalArgumentException(
                        OP + ": " + (letter < FIRST_UNNAMED ? Character.toString(letter) : "...")
                                + " stands for the sizes " + sizes);
            }
        });
        Factor product = factors.getFirst();
        for (int k = 1; k < factors.size(); k++) {
            product = multiply(
                    product,
                    factors.get(k),
                    result + factors.stream().skip(k + 1L).map(Factor::letters).collect(joining()));
        }
        return product.keeping(letter -> result.indexOf(letter) >= 0).ordered(result);
    }

    /** Takes the diagonal where a letter comes twice. */
    private static Factor factor(String term, TensorImpl x) {
        String letters = term.replace("...", unnamed(x.layout.rank() - term.length() + 3));
        if (letters.length() != x.layout.rank()) {
            throw new IllegalArgumentException(OP + ": \"" + term + "\" does not name the dimensions of " + x.layout);
        }
        TensorImpl view = x;
        for (int dim = 0; dim < letters.length(); dim++) {
            char letter = letters.charAt(dim);
            int twin = letters.lastIndexOf(letter);
            if (twin != dim) {
                if (view.size(dim) != view.size(twin)) {
                    throw new IllegalArgumentException(OP + ": " + letter + " stands for two sizes of " + x.layout);
                }
                view = Views.diagonal(Views.moveDim(Views.moveDim(view, twin, -1), dim, -1), 0);
                letters = new StringBuilder(letters)
                        .deleteCharAt(twin)
                        .deleteCharAt(dim--)
                        .append(letter)
                        .toString();
            }
        }
        return new Factor(letters, view);
    }

    /** Sums over the letters that are not needed later. */
    private static Factor multiply(Factor left, Factor right, String needed) {
        // A size of 1 is broadcast, so the other side is summed alone.
        IntPredicate shared = letter -> left.letters.indexOf(letter) >= 0
                && right.letters.indexOf(letter) >= 0
                && left.size(letter) == right.size(letter);
        Factor a = left.keeping(shared.or(letter -> needed.indexOf(letter) >= 0));
        Factor b = right.keeping(shared.or(letter -> needed.indexOf(letter) >= 0));
        String summed = only(a.letters, letter -> needed.indexOf(letter) < 0);
        String batch = only(a.letters, letter -> needed.indexOf(letter) >= 0 && b.letters.indexOf(letter) >= 0);
        String rows = only(a.letters, letter -> b.letters.indexOf(letter) < 0);
        String columns = only(b.letters, letter -> a.letters.indexOf(letter) < 0);
        TensorImpl first = a.ordered(batch + rows + summed)
                .reshape(Layout.join(batch.chars().mapToLong(a::size).toArray(), a.count(rows), a.count(summed)));
        TensorImpl second = b.ordered(batch + summed + columns)
                .reshape(Layout.join(batch.chars().mapToLong(b::size).toArray(), b.count(summed), b.count(columns)));
        TensorImpl product =
                summed.isEmpty() ? Elementwise.apply(Op.MUL, first, second) : Products.matmul(OP, first, second);
        long[] shape = Layout.join(
                Arrays.copyOf(product.layout.shape, batch.length()),
                LongStream.concat(
                                rows.chars().mapToLong(a::size), columns.chars().mapToLong(b::size))
                        .toArray());
        return new Factor(batch + rows + columns, product.reshape(shape));
    }

    private static String unnamed(int count) {
        return text(IntStream.range(0, count).map(dim -> FIRST_UNNAMED + count - 1 - dim));
    }

    private static String only(String letters, IntPredicate chosen) {
        return text(letters.chars().filter(chosen));
    }

    private static String text(IntStream letters) {
        return letters.mapToObj(Character::toString).collect(joining());
    }
}
