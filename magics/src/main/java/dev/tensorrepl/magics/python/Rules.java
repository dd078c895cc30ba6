package dev.tensorrepl.magics.python;

import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The Python operations that have Java of the same meaning. A test compares each rule with Python by value. */
final class Rules {
    /**
     * Each rule has libraries, names, the kinds of the arguments, and the Java. #1 and #2 are operands. #first, #rest and
     * #all are arguments, with lists spread. #array is a literal, and #name and #java are Python's name and ours.
     */
    private static final List<String> RULES = """
            op; + - * / // % ** @ < <= > >= == != & | ^ << >> += -= *= /=; Tensor, (Tensor|NUMBER); #1.#java(#rest)
            op; + * == != & | ^; NUMBER, Tensor; #2.#java(#first)
            op; ** % //; NUMBER, Tensor; tensor(#first).#java(#2)
            op; < <= > >=; NUMBER, Tensor; #2.#mirrored(#first)
            op; -; WHOLE, Tensor; #2.neg().add(#first)
            op; -; real, Tensor; #2.mul(-1.0).add(#first)
            op; /; NUMBER, Tensor; #2.reciprocal().mul(#first)
            op; - ~; Tensor; #1.#unary()
            op; -; real|digits|int|long; -#1
            op; + - * /; real, NUMBER|WHOLE, real; #1 #name #2
            op; + - *; (digits|minus|int), digits; #1 #name #2L
            op; + - *; (digits|minus|int), (minus|int); (long) #1 #name #2
            op; + - * // %; WHOLE, WHOLE; Math.#exact(#1, #2)
            op; /; WHOLE, WHOLE; (double) #1 / #2
            op; **; WHOLE, digits; Math.powExact((long) #1, #2)
            op; **; real, NUMBER|WHOLE, (real|minus); Math.pow(#1, #2)
            op; < <= > >=; NUMBER, NUMBER; #1 #name #2
            op; == !=; NUMBER, (digits|minus); #1 #name #2
            op; and or; boolean, boolean; #1 #java #2
            op; not; boolean; !(#first)
            op; []; Tensor(, WHOLE)+|Tensor(, Tensor)+|(List|Object|Sequential), digits; #1.get(#rest)
            op; []; List, minus; #1.get(#1.size() #2)
            op; []; List, WHOLE; #1.get(Math.toIntExact(#2 < 0 ? #2 + #1.size() : #2))
            py; print; \\w+; println(#1)
            py; len; Tensor; #1.size(0)
            py; len; List|Object|\\w*(Map|Set); #1.size()
            py; len; array|shape; #1.length
            np torch py; abs square sqrt floor ceil exp log log1p log2 sin cos tanh isnan isinf; Tensor; #1.#java()
            np torch; round copy clone ravel item tril triu unique; Tensor; #1.#java()
            np torch; sum prod any all argmax argmin cumsum squeeze amax amin; TensorDIM; #1.#java(#rest)
            np torch; maximum minimum clip clamp allclose astype to; Tensor(, (Tensor|NUMBER|DType))+; #1.#java(#rest)
            np torch; reshape view tile expand permute; Tensor, SHAPE; #1.#java(#rest)
            np torch F; zeros_like ones_like where cross_entropy mse_loss; Tensor(, (Tensor|NUMBER))*; #java(#all)
            np torch; cat concatenate stack; list|List; #java(0, #first)
            np torch; cat concatenate stack; (list|List), ((dim|axis)=)?WHOLE; #java(#rest, #first)
            np torch; arange; WHOLE(, WHOLE)*DTYPE; arange(#all)
            np torch py; array tensor; listDTYPE; tensor(new long#array)
            np torch; array tensor; list, dtype=DType; tensor(new double#array)
            np; array; list; tensor(new double#array)
            torch py; tensor; list; tensor(new double#array).to(FLOAT32)
            torch np.random; manual_seed seed; WHOLE; manualSeed(#first)
            np np.random; zeros ones rand randn; SHAPEDTYPE; #java(FLOAT64, #all)
            np; max min; TensorDIM; #1.#java(#rest)
            np; mean; TensorDIM; #1.to(FLOAT64).mean(#rest)
            np; std var; Tensor(, (axis=)?WHOLE)?; #1.to(FLOAT64).#java(new int[] {#rest}, 0, false)
            np math; sqrt exp log sin cos; NUMBER; Math.#java(#first)
            torch py; zeros ones rand randn; SHAPEDTYPE; #java(#all)
            torch; max min median numel dim t norm detach contiguous backward zero_ requires_grad_; Tensor; #1.#java()
            torch F; mean softmax log_softmax unsqueeze size relu sigmoid gelu; TensorDIM; #1.#java(#rest)
            torch; std var; Tensor(, dim=WHOLE, keepdim=boolean|, (dim=)?WHOLE)?; #1.#java(#rest)
            torch; add sub mul div pow matmul transpose flatten masked_fill; Tensor(, (Tensor|NUMBER))*; #1.#java(#rest)
            torch; float double long bool; Tensor; #1.to(#java)
            plt; plot hist imshow; (Tensor|List)(, (Tensor|List|bins=digits))?; #java(#all)
            """.replace("DTYPE", "(, dtype=DType)?")
            .replace("DIM", "(, ((dim|axis)=)?(WHOLE|list)(, (keepdims?=)?boolean)?)?")
            .replace("SHAPE", "((size=|shape=)?(list|shape)|WHOLE(, WHOLE)*)")
            .replace("NUMBER", "(real|WHOLE)")
            .replace("WHOLE", "(digits|minus|int|long)")
            .lines()
            .toList();

    /** Our names, where camel case is not enough. Other forms of an operator go by their placeholder. */
    private static final String NAMES = """
            + add, - sub, * mul, / div, // floorDiv, % remainder, ** pow, @ matmul, < lt, <= le, > gt, >= ge, == eq,
            != ne, & bitwiseAnd, | bitwiseOr, ^ bitwiseXor, << shiftLeft, >> shiftRight, += add_, -= sub_, *= mul_,
            /= div_, and &&, or ||, unary- neg, unary~ bitwiseNot, mirrored< gt, mirrored<= ge, mirrored> lt,
            mirrored>= le, exact+ addExact, exact- subtractExact, exact* multiplyExact, exact// floorDiv,
            exact% floorMod, T t, ndim dim, clone copy, concatenate cat, astype to, clip clamp, isnan isNaN,
            isinf isInf, amax max, amin min, allclose allClose, ravel flatten, pi Math.PI, float FLOAT32,
            double FLOAT64, long INT64, bool BOOL, True true, False false, inf Double.POSITIVE_INFINITY,""";

    private Rules() {}

    /** The Java of each rule that fits, in order. */
    static String[] forms(String library, String name, String kinds, List<Translation> arguments) {
        return RULES.stream()
                .map(rule -> rule.split("; ", -1))
                .filter(rule -> List.of(rule[0].split(" ")).contains(library))
                .filter(rule -> List.of(rule[1].split(" ")).contains(name) && kinds.matches(rule[2]))
                .map(rule -> Pattern.compile("#(\\d|[a-z]+)").matcher(rule[3]))
                .map(form -> form.replaceAll(at -> Matcher.quoteReplacement(fill(at.group(1), name, arguments))))
                .toArray(String[]::new);
    }

    static String name(String python) {
        Matcher listed = Pattern.compile("(^|\\s)\\Q" + python + "\\E (\\S+),").matcher(NAMES);
        Matcher snake = Pattern.compile("(?<=.)_([a-z])").matcher(python);
        String camel = snake.replaceAll(at -> at.group(1).toUpperCase(Locale.ROOT));
        return listed.find() ? listed.group(2) : camel;
    }

    private static String fill(String placeholder, String name, List<Translation> arguments) {
        return switch (placeholder) {
            case "1", "2" -> arguments.get(Integer.parseInt(placeholder) - 1).java();
            case "first" -> arguments.getFirst().bare();
            case "rest" -> Translation.join(arguments.subList(1, arguments.size()), Translation::bare);
            case "all" -> Translation.join(arguments, Translation::bare);
            case "array" ->
                literal(arguments.get(0)).replaceAll("^\\{+", "$0 $0").replaceAll("\\{(?=\\{* )", "[]");
            default -> placeholder.equals("name") ? name : name(placeholder.replace("java", "") + name);
        };
    }

    private static String literal(Translation term) {
        return term.type().equals("list") ? "{" + Translation.join(term.items(), Rules::literal) + "}" : term.bare();
    }
}
