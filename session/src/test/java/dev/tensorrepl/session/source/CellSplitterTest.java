package dev.tensorrepl.session.source;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import jdk.jshell.JShell;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class CellSplitterTest {
    private static final JShell SHELL =
            JShell.builder().executionEngine("local").build();

    private static List<Cell> cells(String text) {
        return new CellSplitter(SHELL.sourceCodeAnalysis()::analyzeCompletion, "f", 1).all(text);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "10 %7",
                "10\n% 7",
                "(10\n%gc)",
                "a +\n%gc",
                "\"%gc\"",
                "\"\"\"\n%gc\n\"\"\"",
                "a /*\n%gc\n*/ + b",
                "a\n    .b()\n\n    // Why.\n    .c()",
                "a\n    ? b\n    : c",
                "var x = a\n    + b;",
                "if (a) b();\nelse c();",
                "try {\n} catch (E e) {\n}\nfinally {\n}",
                "void f()\n{\n}",
                "do {\n}\nwhile (a);",
                "@Deprecated\nclass A {\n\n}",
                "@java.lang.SuppressWarnings({\"a\"})\nvoid f() {}",
                "a\n%7;",
                "var a = new int[]\n{1, 2};",
                "a\n/* b\n*/ .c()",
                "a\n< B",
                "class Unfinished {"
            })
    void isOneJavaCell(String text) {
        assertThat(cells(text)).containsExactly(new Cell(text, "f", 1));
    }

    @Test
    void cellsKnowTheirLinesAndLoseTheCommentsAroundThem() {
        assertThat(cells("// Start.\nint a; a++ // More.\n\n  %gc\n/* x */\n/vars\n%%time\na;\n%gc\n\n-a\n.5"))
                .extracting(cell -> cell.line() + " " + cell.source())
                .containsExactly("2 int a;", "2 a++", "4 %gc", "6 /vars", "7 %%time\na;\n%gc", "11 -a", "12 .5");
    }

    @Test
    void aCellMayStartAfterACommentOrWithTypeParameters() {
        assertThat(cells("a\n/* b\n*/ c()\n<T> T id(T t) { return t; }"))
                .extracting(cell -> cell.line() + " " + cell.source())
                .containsExactly("1 a", "3 c()", "4 <T> T id(T t) { return t; }");
    }

    @Test
    void aStatementIsHandedOverAtOnceUnlessItCouldGoOn() {
        CellSplitter splitter = new CellSplitter(SHELL.sourceCodeAnalysis()::analyzeCompletion, null, 1);
        assertThat(splitter.add("a();")).hasSize(1);
        assertThat(splitter.add("a()")).isEmpty();
        assertThat(splitter.isHoldingBack()).isTrue();
    }
}
