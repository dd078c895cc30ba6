package dev.tensorrepl.launcher.cells;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tensorrepl.launcher.support.Repl;
import dev.tensorrepl.session.CodeCompletion;
import dev.tensorrepl.tensor.DeviceMemory;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class CellsTest {
    @RegisterExtension
    final Repl repl = new Repl();

    @Test
    void onlyExpressionsWithoutASemicolonAreShown() {
        assertThat(
                        repl.run(
                                "int a = 1\na + 1\na + 2;\na = 5\na = 6;\nimport java.text.*\nfor (int i = 0; i < 1; i++) a++\na"))
                .isEqualTo("2\n5\n7");
    }

    @Test
    void aCompileErrorPointsAtTheUsersLine() {
        assertThat(repl.fail("int f() {\n    return \"中文\" + missing();\n    int int;\n}"))
                .startsWith("cell 1:3: error: not a statement\n    int int;\n    ^");
        assertThat(repl.fail("var 名 = \"中\" + nope;")).isEqualTo("""
                error: cannot find symbol
                    var 名 = "中" + nope;
                                    ^
                  symbol:   variable nope""");
    }

    @Test
    void aRedeclarationWithErrorsChangesNothing() {
        repl.run(
                "var a = ones(3); int f() { return 1; } class C { static int n = 1; } var c = new C(); C.n = 9; int k = 4;");
        for (String wrong : List.of(
                "Tensor a = nope();",
                "int a = \"no\";",
                "int f() { return \"no\"; }",
                "class C { int n = \"no\"; }",
                "int j = 1, k = \"no\";")) {
            repl.fail(wrong);
            assertThat(repl.run("a.numel() + \" \" + f() + \" \" + C.n + \" \" + (c != null) + \" \" + k"))
                    .as(wrong)
                    .isEqualTo("\"3 1 9 true 4\"");
        }
    }

    @Test
    void varStillInfersAfterAClassWasDroppedOrRejected() {
        repl.run("class Gone {}\n/drop Gone");
        repl.fail("class Bad { int n = \"no\"; }");
        assertThat(repl.run("var list = new ArrayList<Tensor>();\nlist.size()\n/types"))
                .isEqualTo("0");
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "class List {} | List",
                "import java.awt.*; | java.awt.List",
                "import java.awt.List; | java.awt.List",
                "import java.util.*; | java.util.List"
            })
    void theBaseModuleIsThereAndGivesWayAsAModuleImportDoes(String cell, String meant) {
        assertThat(repl.run("long size() { return Stream.of(Duration.ZERO).count(); }\nList.of(1)"))
                .isEqualTo("[1]");
        assertThat(repl.run(cell + "\ndisplay(List.class.getName());\nsize() + new AtomicInteger(1).get()"))
                .endsWith(meant + "\n2");
        assertThat(repl.run("/imports")).startsWith("import module java.base;").doesNotContain("Duration");
    }

    @Test
    void aSealedHierarchyCanBeDeclaredAgainAndExtended() {
        String two = "sealed interface S permits X, Y {}\nrecord X() implements S {}\nrecord Y() implements S {}\n";
        repl.run(two + two);
        repl.run(two.replace("X, Y", "X, Y, Z") + "record Z() implements S {}");
        assertThat(repl.run("S s = new Z();\ns instanceof Z")).isEqualTo("true");
        assertThat(repl.run("%del s S X Y Z\n" + two + "new X() instanceof S")).endsWith("true");
    }

    @Test
    void completionSeesWhatTheSameInputDeclaresEarlier() {
        String before =
                "import java.text.*;\nint f() { return 1; }\n%gc\nrecord R(String abc) {}\nvar r = new R(\"\");\n";
        CodeCompletion assistant = repl.session().completion();
        assertThat(assistant.complete(before + "r.abc().toUpp", before.length() + 13))
                .isEqualTo(new CodeCompletion.Completions(before.length() + 8, List.of("toUpperCase(")));
        assertThat(assistant.document(before + "r.abc().charAt(", before.length() + 15, false))
                .hasSize(1);
    }

    @Test
    void aVariableThatTheSameNotebookCellDeclaresAgainGetsNoNote() {
        String cell = "class N { static int n; }\nN a = new N();";
        repl.session().runNotebookCell(cell, true);
        assertThat(repl.printedBy(() -> repl.session().runNotebookCell(cell, true)))
                .isEmpty();
    }

    @Test
    void mixedCollectionsCanBeUsed() {
        assertThat(
                        repl.run(
                                "var cfg = Map.of(\"lr\", 0.1, \"name\", \"x\");\ncfg.get(\"lr\")\nprintln(cfg.get(\"name\"));\nvar l = List.of(1, 2.5)\nl.get(1).intValue()\nList.of(1, \"a\").get(0)"))
                .isEqualTo("0.1\nx\n2\n1");
    }

    @Test
    void ourOwnLibrariesAreHiddenFromCells() {
        assertThat(repl.fail("import com.google.gson.Gson;")).contains("does not exist");
        assertThat(repl.fail("Class.forName(\"com.google.gson.Gson\")")).startsWith("ClassNotFoundException");
    }

    @Test
    void aStackTraceNamesCellsAndHidesOurFrames() {
        repl.run(
                "Tensor grow(Tensor t) {\n    // Rows.\n    return t.add(ones(3));\n}\nTensor grow(int n) {\n    return grow(ones(n));\n}");
        assertThat(repl.fail("Stream.of(2)\n    .map(n -> grow(n))\n    .toList()"))
                .isEqualTo("""
                IllegalArgumentException: add: cannot broadcast [2] with [3]: the sizes 2 and 3 differ, and neither is 1
                    at grow (cell 1:3)    return t.add(ones(3));
                    at grow (cell 2:2)    return grow(ones(n));
                    at a lambda (cell 3:2)    .map(n -> grow(n))
                    at cell 3:3    .toList()""");
    }

    @Test
    void aMethodMayUseWhatIsDeclaredLater() {
        repl.run("int f() { return g(); }");
        assertThat(repl.fail("f()")).startsWith("error: f cannot be used until method g() is declared");
        assertThat(repl.run("int g() { return 3; }\nf()")).isEqualTo("3");
    }

    @Test
    void aStackOverflowIsShortAndLeavesTheVariables() {
        repl.run("var a = ones(2); void dive() { ones(1); dive(); }");
        assertThat(repl.fail("dive();")).startsWith("StackOverflowError").hasLineCount(3);
        assertThat(repl.run("a.add(1).sum().item()")).isEqualTo("4.0");
        assertThat(DeviceMemory.memoryUsed()).isEqualTo(8);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "Thread.sleep(600_000);",
                "var t = ones(1000); while (true) {}",
                "while (true) try { big.exp().sum(); } catch (Throwable ignored) {}",
                "big.reshape(-1, 1).sub(big.get(\":1000\")).tanh(); while (true) {}",
                "Stream.generate(() -> 1).forEach(i -> {});",
                "IntStream.range(0, 8).parallel().forEach(i -> { while (true) {} });"
            })
    void anInterruptStopsACellAndLeaksNothing(String code) {
        repl.run("var big = ones(100_000);");
        assertThat(repl.interrupt("{ println(\"running\"); " + code + " }")).isEqualTo("Interrupted");
        assertThat(repl.run("IntStream.range(0, 4).parallel().mapToLong(i -> big.numel()).sum()"))
                .isEqualTo("400000");
        assertThat(DeviceMemory.memoryUsed()).isEqualTo(400_000);
    }

    @Test
    void hugeValuesAreShownCutShort() {
        assertThat(repl.run("new byte[10_000_000]"))
                .startsWith("byte[10000000] { 0, 0,")
                .endsWith("more }")
                .hasSizeLessThan(1100);
        assertThat(repl.run("record R(List<Integer> l) {}\nnew R(Collections.nCopies(1 << 30, 7))"))
                .startsWith("R[l=[7, 7,")
                .hasSizeLessThan(1100);
    }

    @Test
    void aValueCannotSendEscapeSequences() {
        assertThat(repl.run("new StringBuilder(\"\\033[2J\")")).isEqualTo("\\u001b[2J");
    }

    @Test
    void codeTooLargeForCheckpointsStillRuns() {
        repl.run("int n = 0; void up() { n++; }");
        assertThat(repl.run("{ " + "up();".repeat(12_000) + " }\nn")).isEqualTo("12000");
    }

    @Test
    void completionWorksInMidLineAndForMagics() {
        repl.run("var weights = ones(2);");
        CodeCompletion assistant = repl.session().completion();
        assertThat(assistant.complete("int i = 1; println(\"😀\" + weights.nume + 1)", 38))
                .isEqualTo(new CodeCompletion.Completions(34, List.of("numel()")));
        assertThat(assistant.complete("new ConcurrentSkipListM", 23).words()).containsExactly("ConcurrentSkipListMap");
        assertThat(assistant.complete("Files.readStr", 13).words()).containsExactly("readString(");
        assertThat(assistant.complete("%mem_d", 6).words()).containsExactly("%mem_diff");
        assertThat(assistant.complete("%del wei", 8).words()).containsExactly("weights");
        assertThat(assistant.complete("%time weights.tan", 17).words()).containsExactly("tan()", "tanh()");
    }

    @Test
    void ourApiHasItsJavadoc() {
        assertThat(repl.session().completion().document("ones(2).transpose(", 18, true))
                .containsExactly(new CodeCompletion.Documentation(
                        "Tensor Tensor.transpose(int first, int second)", "A view with two dimensions swapped."));
    }

    @Test
    void aDeclarationThatRunsAgainUnchangedBelongsToItsNewCell() {
        repl.run("int n = 1000;\nvar a = zeros(n);\nvar first = a;\nvar a = zeros(n);");
        assertThat(repl.run("%why")).containsPattern("(?s)first .*made in cell 2 .* a .*made in cell 4 ");
        repl.run("n = -1;");
        assertThat(repl.fail("var a = zeros(n);")).contains("at cell 7 ");
        repl.run("Tensor f() { return zeros(n); }\nTensor f() { return zeros(n); }");
        assertThat(repl.fail("f()")).contains("f (cell 9)");
    }

    @Test
    void aNotebookCellNotesWhatItsMethodsStillLackAtItsEnd() {
        String cell = "int f() { return g(); }\nint g() { return 1; }\nint h() { return typo; }";
        assertThat(repl.printedBy(() -> repl.session().runNotebookCell(cell, true)))
                .isEqualTo("note: h cannot be used until variable typo is declared\n");
    }

    @Test
    void constructorsAndPreloadedFunctionsHaveTheirJavadocToo() {
        for (String call : List.of("new Adam(", "plot(", "display(", "progress(")) {
            assertThat(repl.session().completion().document(call, call.length(), true))
                    .isNotEmpty()
                    .allMatch(found -> !found.text().isEmpty(), call);
        }
    }

    @Test
    void aFileNameIsCompletedInsideAString(@TempDir Path folder) throws IOException {
        Path file = Files.createFile(folder.resolve("my data.csv"));
        String typed = "var t = load(\"" + folder.resolve("my d");
        assertThat(repl.session().completion().complete(typed + "\");", typed.length()))
                .isEqualTo(new CodeCompletion.Completions(14, List.of(file.toString())));
    }

    @Test
    void printlnWritesTheElementsOfAnArray() {
        assertThat(
                        repl.run(
                                "println(ones(2, 3).shape()); println(new int[][] {{1}, {}}); print(new char[] {'a'}); print(null);"))
                .isEqualTo("[2, 3]\n[[1], []]\nanull");
    }
}
