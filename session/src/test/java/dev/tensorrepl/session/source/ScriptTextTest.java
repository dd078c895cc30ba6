package dev.tensorrepl.session.source;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ScriptTextTest {
    private static final String TEXT = "var é = 1;\n%gc\n";

    private static String read(byte[] bytes) throws IOException {
        return ScriptText.read(new ByteArrayInputStream(bytes));
    }

    @ParameterizedTest
    @CsvSource({"UTF-8, true", "UTF-8, false", "UTF-16LE, true", "UTF-16BE, true"})
    void readsAsEditorsSave(String charset, boolean bom) throws IOException {
        for (String lineBreak : List.of("\n", "\r\n", "\r")) {
            assertThat(read(((bom ? "\uFEFF" : "") + TEXT.replace("\n", lineBreak)).getBytes(Charset.forName(charset))))
                    .isEqualTo(TEXT);
        }
    }

    @Test
    void aShebangLineIsLeftBlank() throws IOException {
        assertThat(read("#!/usr/bin/env tensor-repl\n1".getBytes(UTF_8))).isEqualTo("\n1");
    }

    @Test
    void refusesWhatIsNotText() {
        assertThatThrownBy(() -> read(new byte[] {'P', 'K', 3, 4, 0, 0}))
                .hasMessageStartingWith("it is not UTF-8 text");
        assertThatThrownBy(() -> read(TEXT.getBytes(StandardCharsets.ISO_8859_1)))
                .hasMessageStartingWith("it is not UTF-8 text");
    }
}
