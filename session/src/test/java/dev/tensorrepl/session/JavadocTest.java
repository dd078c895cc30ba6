package dev.tensorrepl.session;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class JavadocTest {
    @Test
    void codeKeepsItsLinesAndItsSigns() {
        assertThat(Javadoc.toText("""
                 Takes a {@code List<a>}, as {@link #of(int) of} does:
                 {@snippet lang=java :
                     @Override
                     void f() { if (a < b && c) { g("<p>"); } } // @highlight substring="g"
                 }
                 Or:
                 <pre>{@code
                   for (;;) {
                     h();
                   }
                 }</pre>
                """)).isEqualTo("""
                Takes a List<a>, as of(int) of does:
                @Override
                void f() { if (a < b && c) { g("<p>"); } }
                Or:
                for (;;) {
                  h();
                }""");
    }
}
