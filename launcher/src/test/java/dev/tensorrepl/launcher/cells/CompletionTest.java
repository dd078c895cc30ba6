package dev.tensorrepl.launcher.cells;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tensorrepl.launcher.support.Repl;
import dev.tensorrepl.session.Assistant;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class CompletionTest {
    @RegisterExtension
    final Repl repl = new Repl();

    @Test
    void magicsAreOfferedUnderALineWithNoSemicolon() {
        for (String above : List.of("var a = ones(2)", "1 + 1", "ones(2)\n    .sum() // all", "int a = 1; a\n%gc\na")) {
            assertThat(completed(above + "\n%me")).contains(above + "\n%mem_info", above + "\n%memit");
            assertThat(completed(above + "\n%")).contains(above + "\n%why");
        }
    }

    @Test
    void javaIsOfferedUnderALineWithNoSemicolon() {
        assertThat(completed("var a = ones(2)\na.nume")).containsExactly("var a = ones(2)\na.numel()");
    }

    @Test
    void aLineThatContinuesAStatementIsCompletedAsItsPart() {
        assertThat(completed("ones(2)\n    .nume")).containsExactly("ones(2)\n    .numel()");
        assertThat(completed("int meter = 3;\nprintln(7\n%me"))
                .contains("int meter = 3;\nprintln(7\n%meter")
                .noneMatch(text -> text.endsWith("%memit"));
    }

    private List<String> completed(String text) {
        Assistant.Completions found = repl.session().assistant().complete(text, text.length());
        return found.words().stream()
                .map(word -> text.substring(0, found.start()) + word)
                .toList();
    }
}
