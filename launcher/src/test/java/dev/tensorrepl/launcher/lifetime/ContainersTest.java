package dev.tensorrepl.launcher.lifetime;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tensorrepl.launcher.support.Repl;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Tensors in fields, arrays, records and the lists that ops return. */
class ContainersTest {
    @RegisterExtension
    static final Repl repl = Repl.shared();

    /** The tensors are too small for a collection to be asked for, so only counting can keep these peaks. */
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            class A { Tensor kept = ones(256); } var a = new A();                          | a.kept = a.kept.neg();                  | 1
            class A { static Tensor kept = ones(256); } A.kept.dim();                      | A.kept = A.kept.neg();                  | 1
            class A { Tensor[] all = {ones(256), ones(256)}; } var a = new A();            | a.all[i % 2] = a.all[0].neg();          | 1
            var all = new Tensor[][] {{ones(256)}};                                        | all[0][0] = all[0][0].neg();            | 1
            record R(Tensor h, Tensor c) {} var r = new R(ones(256), ones(256));           | r = new R(r.c().neg(), r.h().neg());    | 2
            record R(Tensor h) {} class A { R r = new R(ones(256)); } var a = new A();     | a.r = new R(a.r.h().neg());             | 1
            var x = ones(512);                                                             | var p = x.neg().chunk(2, 0); p.get(0).mul(p.get(1)); | 3
            var x = ones(512);                                                             | for (var p : x.neg().split(256, 0)) p.exp(); | 3
            """)
    void whatIsReplacedIsFreedAtOnce(String setup, String body, int kibibytes) {
        assertThat(repl.run(setup + " long base = memoryAllocated(); resetPeakMemoryStats();\n"
                        + "for (int i = 0; i < 50; i++) { " + body + " }\nmaxMemoryAllocated() - base"))
                .endsWith("" + 1024 * kibibytes);
    }

    @Test
    void aFieldGoesWithItsObject() {
        repl.run("class A { Tensor kept = ones(1024); Tensor[] all = {ones(1024)}; } var a = new A();");
        assertThat(repl.run("a = null;\nmemoryAllocated()")).isEqualTo("0");
    }

    @Test
    void aReportLeavesFieldsCounted() {
        repl.run("""
                class A extends Layer { Tensor cached = ones(256); } var a = new A();
                %why
                %why a
                %whos
                a.parameters(); a.train();
                a.cached = a.cached.neg();
                long base = memoryAllocated(); resetPeakMemoryStats();
                for (int i = 0; i < 50; i++) a.cached = a.cached.neg();""");
        assertThat(repl.run("maxMemoryAllocated() - base")).isEqualTo("1024");
    }

    @Test
    void whatReflectionHasReadOutlivesItsField() {
        assertThat(repl.run("""
                class A { public Tensor reflected = full(7, 4); } var a = new A();
                Object seen = A.class.getField("reflected").get(a);
                a.reflected = null; zeros(4);
                ((Tensor) seen).sum().item()""")).endsWith("28.0");
    }

    @Test
    void theJvmsOwnErrorsStay() {
        repl.run("class A { Tensor kept; } A a = null; Object[] all = new Tensor[1];");
        assertThat(repl.fail("a.kept = ones(2);")).contains("field \"kept\" because \"a\" is null");
        assertThat(repl.fail("all[0] = \"text\";")).contains("ArrayStoreException");
        assertThat(repl.fail("all[1] = ones(2);")).contains("ArrayIndexOutOfBoundsException");
        assertThat(repl.run("memoryAllocated()")).isEqualTo("0");
    }
}
