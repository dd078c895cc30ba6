package dev.tensorrepl.session.weaving;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.InputStream;
import java.lang.classfile.instruction.InvokeInstruction;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class WeaverTest {
    /** Woven and run. */
    public static final class Program {
        private Program() {}

        public static long sum() {
            long sum = 0;
            for (int i = 1; i < 5; i++) {
                try {
                    sum += List.of(i, i).get(i % 3);
                } catch (IndexOutOfBoundsException e) {
                    sum += 100;
                }
            }
            return sum;
        }
    }

    @Test
    void aLoopPollsAndEachCallNotesItsLineWithNoChangeToTheResult() throws Exception {
        String name = Program.class.getName();
        List<Integer> lines = new ArrayList<>();
        byte[] woven;
        try (InputStream compiled = Program.class.getResourceAsStream("/" + name.replace('.', '/') + ".class")) {
            woven = new Weaver(null).weave(Weaver.parse(compiled.readAllBytes()), new ClassShape(), line -> {
                lines.add(line);
                return 1;
            });
        }
        var loader = new ClassLoader(getClass().getClassLoader()) {
            final Class<?> program = defineClass(name, woven, 0, woven.length);
        };
        assertThat(loader.program.getMethod("sum").invoke(null)).isEqualTo(108L);
        assertThat(lines).hasSize(2).containsOnly(lines.getFirst());
        assertThat(Weaver.parse(woven).methods().getLast().code().orElseThrow().elementStream())
                .filteredOn(element ->
                        element instanceof InvokeInstruction call && call.name().equalsString("poll"))
                .as("on entry, and before the jump back")
                .hasSize(2);
    }
}
