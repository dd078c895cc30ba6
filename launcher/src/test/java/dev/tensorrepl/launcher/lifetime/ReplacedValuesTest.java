package dev.tensorrepl.launcher.lifetime;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tensorrepl.launcher.support.Repl;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The old value of a variable is freed when it is replaced, unless anything could still use it. */
class ReplacedValuesTest {
    @RegisterExtension
    static final Repl repl = Repl.shared();

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            for (int i = 0; i < 40; i++) y = x.mul(2);                                                    | 3
            y = x.copy(); for (int i = 0; i < 40; i++) { y.add_(1).mul_(2); y = y.mul(Math.sqrt(i)); }    | 3
            { y = x.copy(); for (int i = 0; i < 40; i++) y = y.clamp(0, 1.5); }                           | 3
            for (int i = 0; i < 40; i++) { var t = x.mul(2); t.add_(t); var u = t.neg(); }                | 3
            { Tensor t = null; long n = 0; for (int i = 0; i < 40; i++) t = x.neg(); }                    | 3
            { var t = x.copy(); double d = 0; for (int i = 0; i < 40; i++) { t = t.neg(); d++; } y = t; } | 3
            long f() { var t = x.neg(); return t.numel(); } for (int i = 0; i < 40; i++) f();             | 2
            """)
    void aLoopNeedsNoCollectionToReuseItsBuffers(String loop, String buffers) {
        assertThat(repl.run("var x = ones(1 << 14); Tensor y; resetPeakMemoryStats(); " + loop
                        + " println(maxMemoryAllocated() / x.nbytes());"))
                .isEqualTo(buffers);
    }

    /** Each gives {@code t} the value 2, replaces it, and leaves in {@code kept} something that needs the old value. */
    @ParameterizedTest
    @ValueSource(
            strings = {
                "t = x.mul(2); kept = t; t = x.neg();",
                "kept = t = x.mul(2); t = x.neg();",
                "t = kept = x.mul(2); t = x.neg();",
                "t = x.mul(2); kept = t.get(0); t = x.neg();",
                "t = x.mul(2); kept = t.detach(); t = x.neg();",
                "t = x.mul(2); kept = t.add_(0).contiguous(); t = x.neg();",
                "t = x.mul(2); t = t.to(FLOAT32); kept = t.copy();",
                "t = x.mul(2); t = t; kept = t.copy();",
                "t = x.mul(2); var all = List.of(t); t = x.neg(); kept = all.getFirst();",
                "t = x.mul(2); Tensor[] all = {t}; t = x.neg(); kept = all[0];",
                "t = x.mul(2); Supplier<Tensor> later = t::copy; t = x.neg(); kept = later.get();",
                "t = x.mul(2); kept = t.add(t = x.mul(0));",
                "t = x.mul(2); kept = t.add_(0).add(t = x.mul(0));",
                "t = x.mul(2); kept = x.numel() > 0 ? t : x; t = x.neg();",
                "kept = x.mul(2); t = x.neg(); for (int i = 0; i < 3; i++) t = i == 1 ? kept : x.neg();",
                "kept = x.mul(2); if (x.numel() > 0) t = kept; else t = x.neg(); t = x.neg();",
                "t = x.mul(2); for (int i = 0; i < 3; i++) { if (i == 0) kept = t; t = x.neg(); }",
                "t = x.mul(2); switch ((int) x.numel()) { case 1: kept = t; default: t = x.neg(); }",
                "t = x.neg(); try { t = x.mul(2); t = x.add(ones(2, 3).matmul(x)); } catch (RuntimeException e) { kept = t; }",
                "t = x.mul(2); try { kept = t; throw new Error(); } catch (Error e) { t = x.neg(); } finally { t = x.neg(); }",
                "t = x.mul(2); var w = ones(1).requiresGrad_(); var loss = w.mul(t).sum(); t = x.neg(); loss.backward(); kept = w.grad();"
            })
    void whatCanStillBeReachedStays(String statements) {
        repl.run("var x = ones(1); Tensor kept; Tensor t;");
        for (String scope : List.of("{ %s }", "{ Tensor t; %s }")) {
            assertThat(repl.run("kept = null; " + scope.formatted(statements) + " full(9, 1); println(kept.item());"))
                    .as(scope)
                    .isEqualTo("2.0");
        }
    }

    @Test
    void aValueStaysWhileOtherCodeAssignsToItsVariable() {
        assertThat(repl.run("""
                var x = ones(1); Tensor t;
                Tensor replace() { t = x.mul(0); return t; }
                Supplier<Tensor> replacing = () -> replace();
                class Lazy { static Tensor zero = replace(); }
                { t = x.mul(2); print(t.add(replace()).item());
                  t = x.mul(2); print(t.add(noGrad(replacing)).item());
                  t = x.mul(2); print(t.add(Lazy.zero).item());
                  t = x.mul(2); println(t.add_(0).add(replace()).item()); }
                """)).isEqualTo("2.02.02.02.0");
    }

    @Test
    void aValueStaysWhileAnArgumentOfTheUsersAssignsToItsVariable() {
        repl.run("""
                var x = ones(1); Tensor t;
                int replace() { t = x.mul(0); full(9, 1); return 1; }
                class One extends Number {
                    public double doubleValue() { return replace(); } public float floatValue() { return replace(); }
                    public long longValue() { return replace(); } public int intValue() { return replace(); } }
                Number n = new One();
                var atomic = new AtomicLong() { public long longValue() { return replace(); } };
                var text = new Object() { public String toString() { return "" + (replace() - 1); } };
                List<Tensor> indices = new AbstractList<>() {
                    public int size() { return replace(); } public Tensor get(int i) { return arange(replace()); } };""");
        for (String use : List.of(
                "t.add(n.doubleValue()).sub(1)",
                "t.clampMin(n)",
                "t.clampMin(atomic)",
                "t.clamp(n, 5)",
                "t.clamp_(0, 5).clamp(n, Integer.valueOf(5))",
                "where(x.gt(0), t, n)",
                "t.mul(fullLike(x, n))",
                "t.get(\"\" + text)",
                "t.add(cat(0, indices))")) {
            assertThat(repl.run("{ t = x.mul(2); println(" + use + ".item()); }"))
                    .as(use)
                    .isEqualTo("2.0");
        }
    }

    @Test
    void aLocalVariableCountsUntilItEnds() {
        assertThat(repl.run("{ var t = ones(1024); t.sum(); println(memoryAllocated()); }"))
                .isEqualTo("4096");
    }

    @Test
    void theArgumentOfACallThatThrewIsNotKept() {
        assertThat(repl.run(
                        "try { ones(1024).add(ones(3)); } catch (RuntimeException e) { println(memoryAllocated()); }"))
                .isEqualTo("0");
    }

    @Test
    @Tag("slow")
    void otherThreadsCanReadAndAssignAVariableThatIsBeingReplaced() {
        assertThat(repl.run("""
                var t = ones(64);
                long wrong = IntStream.range(0, 3).parallel().mapToLong(k -> {
                    long count = 0;
                    for (int i = 0; i < 50_000; i++) {
                        if (k > 0) t = ones(64);
                        if (t.sum().item() != 64) count++;
                        zeros(64);
                    }
                    return count;
                }).sum();
                println(wrong);
                """)).isEqualTo("0");
    }
}
