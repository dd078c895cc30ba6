package dev.tensorrepl.launcher.lifetime;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tensorrepl.launcher.support.Repl;
import dev.tensorrepl.launcher.support.Seeds;
import dev.tensorrepl.memory.Allocator;
import dev.tensorrepl.tensor.DeviceMemory;
import dev.tensorrepl.tensor.Tensors;
import dev.tensorrepl.tensor.repl.Internals;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Random programs give the same values with counting as without, and counting never takes a dead tensor for alive. */
@Tag("slow")
class CountingPropertyTest {
    /** {@code poison} overwrites the blocks that are free. {@code see} prints a value, and so fails for one that was freed. */
    private static final String SETUP = """
            void poison(int n) { if (n > 0) { var t = empty(4, 4).fill_(Double.NaN); poison(n - 1); } }
            void see(Tensor t) { poison(12); println(Arrays.toString(t.toFloatArray())); }
            manualSeed(1);
            var a = randn(4, 4); var b = randn(4, 4); Tensor c = randn(4, 4);
            var w = randn(4, 4).requiresGrad_();
            var kept = new ArrayList<Tensor>(); Object any = ones(4, 4); var row = new Tensor[] {ones(4, 4)};
            class Box { Tensor value = ones(4, 4).mul(2); Box() {} Box(Tensor t) { this(); value = t; }
                Tensor swap(Tensor t) { var old = value; value = t; return old; } }
            class Negating extends Box { Negating(Tensor t) { super(t.neg()); } Tensor swap(Tensor t) { return super.swap(t.neg()); } }
            Box box = new Box();
            record Pair(int left, long right) {}
            class Early extends Box { Early(boolean flag, Tensor t) { if (flag) { var u = t.exp(); t = u.tanh(); } super(flag ? t : t.neg()); }
                Early(int k) { this(k % 2 == 0, switch (k % 3) { case 0 -> a; default -> { var u = b.t(); yield u.neg(); } }); } }
            Tensor same(Tensor t) { return t; }
            Tensor pick(long n, Tensor p, double d, Tensor q) { p = p.t(); return n % 2 == 0 ? p : q.mul(d); }
            Tensor keep(Tensor t) { kept.add(t); return t.neg(); }
            Tensor deep(Tensor t, int n) { return n == 0 ? t : deep(t.tanh(), n - 1).add(t); }
            Tensor fails(Tensor t, boolean now) { var u = t.exp(); if (now) throw new IllegalStateException(); return u.tanh(); }
            <T> T generic(T t) { return t; }
            Tensor first(Tensor... all) { return all[0]; }
            UnaryOperator<Tensor> f = t -> t.mul(.5); UnaryOperator<Tensor> identity = t -> t; UnaryOperator<Tensor> negate = Tensor::neg;
            Function<Tensor, Tensor> composed = f.andThen(t -> t.t());
            var anonymous = new UnaryOperator<Tensor>() { public Tensor apply(Tensor t) { return t.flip(0); } };
            @SuppressWarnings("unchecked") UnaryOperator<Tensor> spy() { return (UnaryOperator<Tensor>) java.lang.reflect.Proxy.newProxyInstance(
                null, new Class<?>[] {UnaryOperator.class}, (_, _, all) -> { kept.add((Tensor) all[0]); return f.apply((Tensor) all[0]); }); }
            var fused = fuse((p, q) -> p.mul(q).add(c).tanh());
            """;

    /** Each {@code #} is another expression, and {@code @} is a variable. The first ones let nothing escape. */
    private static final List<String> EXPRESSIONS = List.of(
            "#.add(#).tanh()",
            "#.t()",
            "#.reshape(-1).reshape(4, 4)",
            "#.mul(w).tanh()",
            "#.detach()",
            "#.contiguous()",
            "#.matmul(#).tanh()",
            "same(#)",
            "pick(++n, #, .5, #)",
            "deep(#, 2).tanh()",
            "f.apply(#)",
            "identity.apply(#)",
            "negate.apply(#)",
            "((UnaryOperator<Tensor>) anonymous).apply(#)",
            "(++n % 2 == 0 ? # : #)",
            "(@ = #)",
            "cat(0, #, ++n % 2 == 0 ? # : #).get(\"2:6\")",
            "#.copy().add_(#).tanh()",
            "fused.apply(#, #)",
            "(switch (++n % 3) { case 0 -> #; case 1 -> { var ^ = #; yield fails(^, false); } default -> #; })",
            "noGrad(() -> a.mul(w).tanh())",
            "(switch (new Pair(++n % 2, n > 3 ? 0 : 1)) { case Pair(int l^, long _) when l^ == 0 -> #; case Pair _ -> #; })",
            "#.mul(new Pair(1, #.dim() > n ? 2 : new Pair(++n % 2 == 0 ? 1 : 2, 0).left()).right()).tanh()",
            "new Early(++n % 2 == 0, ++n % 3 == 0 ? # : #).value",
            "new Early(++n > 5 ? n : 0) { Tensor swap(Tensor t) { return super.swap(t).add(t).tanh(); } }.swap(#)",
            "keep(#)",
            "box.swap(#)",
            "new Box(#).value",
            "new Negating(#).swap(#)",
            "generic(#)",
            "first(#, #)",
            "composed.apply(#)",
            "spy().apply(#)",
            "(row[0] = #)",
            "(box.value = #)",
            "((Tensor) (any = #))",
            "Optional.of(#).map(Tensor::neg).get()",
            "cat(0, List.of(#, #)).chunk(2, 0).getLast()",
            "((Tensor) Tensor.class.getMethod(\"t\").invoke(#))");

    private static final int EXPRESSIONS_THAT_KEEP_NOTHING = 23;

    /** Each {@code ~} is another statement, and {@code ?} a new local variable. */
    private static final List<String> STATEMENTS = List.of(
            "@ = #;",
            "see(#);",
            "{ var ? = #; ~ ~ see(@); }",
            "if (++n % 2 == 0) { ~ } else { ~ }",
            "{ Tensor ? = #; for (int i^ = 0; i^ < 2; i^++) { ~ } }",
            "try { @ = #.add(fails(#, ++n % 2 == 0)); } catch (IllegalStateException _) { ~ } finally { ~ }",
            "synchronized (kept) { ~ }",
            "{ w.zeroGrad(); #.detach().mul(w).tanh().t().mul(#.detach()).sum().backward(); see(w.grad()); }",
            "{ final var ^ = #; see(noGrad(() -> ^.mul(w))); }",
            "{ if (++n % 2 == 0) { var ^ = #; see(^); } new Pair(1, n % 3 == 0 ? 2 : 3); }",
            "{ try { var ^ = fails(#, ++n % 2 == 0); see(^); } catch (IllegalStateException _) {} new Pair(n > 1 ? 2 : 3, 4); }",
            "switch (++n % 3) { case 0: var ^ = #; see(^); case 1: new Pair(1, n > 2 ? 2 : 3); ~ break; default: ~ }",
            "switch (\"k\" + ++n % 2) { case \"k0\" -> { var ^ = #; ~ see(^); } default -> { ~ } }",
            "try (var ^ = #.detach().copy(); var r^ = new StringReader(n > 2 ? \"a\" : \"b\")) { ~ see(^); }",
            "{ Runnable r^ = () -> { for (int i^ = 0; i^ < 2; i^++) { var ^ = a.neg(); see(^); } new Pair(1, n > 2 ? 2 : 3); }; r^.run(); }",
            "{ final var ^ = #; var t^ = Thread.ofPlatform().start(() -> { see(^); b = ^.neg(); }); t^.join(); }",
            "{ final var ^ = #; Supplier<Tensor> s^ = ^::neg; a = #; see(s^.get()); }");

    private static final int STATEMENTS_THAT_KEEP_NOTHING = 15;

    @RegisterExtension
    final Repl repl = new Repl();

    static IntStream seeds() {
        return Seeds.usually(4);
    }

    @ParameterizedTest
    @MethodSource("seeds")
    void countingChangesNoValueAndMissesNoDeadTensor(int seed) {
        Generator generator = new Generator(new Random(seed), seed % 2 == 0);
        List<String> cells = Stream.generate(generator::cell).limit(12).toList();
        String counted = run(cells);
        System.setProperty("tensorrepl.counting", "false");
        try {
            assertThat(run(cells))
                    .as(String.join("\n", cells))
                    .isEqualTo(counted)
                    .doesNotContain("NaN");
        } finally {
            System.clearProperty("tensorrepl.counting");
        }
    }

    private String run(List<String> cells) {
        repl.run("%reset\nint n = 0;\n" + SETUP);
        Allocator allocator = Internals.backend(Tensors.cpu()).allocator();
        StringBuilder seen = new StringBuilder();
        for (String cell : cells) {
            seen.append(repl.run(cell + "\n{ see(a); see(b); see(c); }"));
        }
        seen.append(repl.run("{ kept.forEach(t -> see(t)); see(box.value); see(row[0]); see((Tensor) any); }"));
        repl.run("%del kept box row any");
        long claimed = DeviceMemory.memoryAllocated();
        allocator.escapeAll();
        assertThat(DeviceMemory.memoryAllocated())
                .as("with a collection forced")
                .isEqualTo(claimed);
        return seen.toString();
    }

    private static final class Generator {
        private final Random random;
        private final boolean escapes;
        private int names;

        Generator(Random random, boolean escapes) {
            this.random = random;
            this.escapes = escapes;
        }

        /** A block, or a method that is declared again and again. */
        String cell() {
            return random.nextBoolean()
                    ? fill("{ ~ ~ }", List.of("a", "b", "c"), 3)
                    : "Tensor again(Tensor p) throws Exception { "
                            + fill("~ ~ return #;", List.of("a", "b", "c", "p"), 3) + " }\nc = again(a.neg());";
        }

        private String fill(String template, List<String> outer, int depth) {
            List<String> variables = new ArrayList<>(outer);
            String name = "v" + ++names;
            StringBuilder code = new StringBuilder();
            for (int at = 0; at < template.length(); at++) {
                char symbol = template.charAt(at);
                if (symbol == ';' && template.contains("? =") && !variables.contains(name)) {
                    variables.add(name);
                }
                code.append(
                        switch (symbol) {
                            case '#' ->
                                depth <= 0
                                        ? any(variables, 0)
                                        : fill(
                                                any(EXPRESSIONS, escapes ? 0 : EXPRESSIONS_THAT_KEEP_NOTHING),
                                                variables,
                                                depth - 1 - random.nextInt(2));
                            case '~' ->
                                fill(
                                        depth <= 0
                                                ? "@ = #;"
                                                : any(STATEMENTS, escapes ? 0 : STATEMENTS_THAT_KEEP_NOTHING),
                                        variables,
                                        depth - 1);
                            case '@' -> any(variables, 0);
                            case '^' -> name;
                            default -> template.startsWith("? =", at) ? name : String.valueOf(symbol);
                        });
            }
            return code.toString();
        }

        /** Among the first few, or among all for 0. */
        private String any(List<String> choices, int first) {
            return choices.get(random.nextInt(first == 0 ? choices.size() : first));
        }
    }
}
