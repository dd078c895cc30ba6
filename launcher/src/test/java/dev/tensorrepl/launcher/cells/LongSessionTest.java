package dev.tensorrepl.launcher.cells;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tensorrepl.common.RawFields;
import dev.tensorrepl.launcher.support.Repl;
import java.util.Set;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** JShell is shown only what a cell names, and forgets what is over. None of that may show. */
class LongSessionTest {
    @RegisterExtension
    final Repl repl = new Repl();

    @Test
    @Tag("slow")
    void aVariableThatNoCellHasNamedForLongIsAllThere() {
        repl.run(
                "int old = 7; var words = List.of(\"a\"); long doomed = 1; int used = 2; int twice() { return 2 * used; }");
        repl.run("record Box(int n) {} var box = new Box(3); IntSupplier late = () -> twice() + 1;");
        for (int i = 0; i < 210; i++) {
            repl.run("int v" + i + " = " + (i == 0 ? "1" : "v" + (i - 1) + " + 1") + ";");
        }
        assertThat(repl.run("old + v0 + v209 + words.getFirst() + box")).contains("218aBox[n=3]");
        assertThat(repl.run("\\u00761 + 40")).contains("42");
        repl.run("int twice() { return 2 * used + v9; }\nused = 20;");
        assertThat(repl.run("late.getAsInt()")).contains("51");
        repl.run("String v3 = \"text\";\n%del doomed");
        assertThat(repl.run("v3 + v4")).contains("text5");
        assertThat(repl.fail("doomed")).contains("cannot find symbol");
        assertThat(repl.fail("%del olt")).contains("old");
        assertThat(repl.run("long doomed = 2; doomed + v100")).contains("103");
        assertThat(repl.run("/vars")).contains("v57", "words");
    }

    @Test
    void anInitializerThatHasRunIsNotCompiledAgain() {
        repl.run("int x = 1;\nint y = 2;\nvar d = \"\" + x + y;");
        repl.run("class C { static Object o = d; static int n; }\nC.n = 5;");
        assertThat(repl.run("long x = 3;")).doesNotContain("reset");
        assertThat(repl.run("C.n + \" \" + d")).contains("5 12");
    }

    @Test
    @Tag("slow")
    void jshellKeepsOnlyWhatACellNames() {
        repl.run("1 + 1");
        int atFirst = snippetsAfter(5);
        assertThat(snippetsAfter(30)).isEqualTo(atFirst);
        assertThat(repl.run("$1 * 21")).contains("42");
    }

    private int snippetsAfter(int rounds) {
        for (int i = 0; i < rounds; i++) {
            repl.fail("nothing");
            repl.run("var a" + i + " = " + i + ";\nones(2)\nprintln(a0);\nint f() { return " + i + "; }");
        }
        return ((Set<?>) RawFields.along(repl.session(), "evaluator.shell.jshell.maps.snippets")).size();
    }
}
