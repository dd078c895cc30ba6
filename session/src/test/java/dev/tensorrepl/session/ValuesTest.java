package dev.tensorrepl.session;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class ValuesTest {
    record Point(int x, double y, String name) {}

    @Test
    void writesValuesMuchAsJshellDoes() {
        assertThat(Values.render(new int[][] {{1}, {}})).isEqualTo("int[2][] { int[1] { 1 }, int[0] { } }");
        assertThat(Values.render(Map.of("k", List.of('c', new Point(1, 2, "a\"\n")))))
                .isEqualTo("{\"k\"=['c', Point[x=1, y=2.0, name=\"a\\\"\\n\"]]}");
    }

    @Test
    void aCycleAndALongStringEnd() {
        List<Object> cycle = new ArrayList<>();
        cycle.add(List.of(cycle));
        assertThat(Values.render(cycle)).isEqualTo("[".repeat(9) + "..." + "]".repeat(9));
        assertThat(Values.render("x".repeat(1_020_000))).endsWith("x\"... 1,000,000 more characters");
    }
}
