package dev.tensorrepl.magics.cells;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tensorrepl.session.MagicCall;
import dev.tensorrepl.session.source.Cell;
import java.util.List;
import org.junit.jupiter.api.Test;

class OptionsTest {
    @Test
    void flagsMayStandAnywhereAndTheRestIsLeftAsTyped() {
        Options options = Options.of(call("--json frames.get(3) --device=cpu"));
        assertThat(List.of(options.json(), options.all(), options.deviceGiven()))
                .containsExactly(true, false, true);
        assertThat(options.rest().arguments()).isEqualTo("frames.get(3)");
    }

    @Test
    void javaThatLooksLikeAFlagIsNone() {
        for (String java : List.of("cache.get(\"a --json b\")", "list.get(--all)", "n + --allowed")) {
            Options options = Options.of(call(java));
            assertThat(options.json() || options.all()).isFalse();
            assertThat(options.rest().arguments()).isEqualTo(java);
        }
    }

    @Test
    void mistakesAreNamed() {
        assertThatThrownBy(() -> Options.of(call("--jsn"))).hasMessageContainingAll("no flag --jsn", "--json");
        assertThatThrownBy(() -> Options.of(call("2 --jsno"))).hasMessageContainingAll("no flag --jsno", "--json");
        assertThatThrownBy(() -> Options.only(call("x --all"))).hasMessage("does not take 'x'; see %help %why");
        assertThatThrownBy(() -> Options.count("rows", "0"))
                .hasMessage("rows must be a whole number from 1 on, not '0'");
    }

    private static MagicCall call(String arguments) {
        return new MagicCall("%why", arguments, "", new Cell("%why " + arguments, null, 1));
    }
}
