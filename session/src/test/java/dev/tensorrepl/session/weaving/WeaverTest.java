package dev.tensorrepl.session.weaving;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tensorrepl.session.runtime.CellLoader;
import dev.tensorrepl.session.runtime.Ownership;
import dev.tensorrepl.session.runtime.Slots;
import dev.tensorrepl.session.runtime.SourceMap;
import java.io.InputStream;
import java.lang.classfile.instruction.InvokeInstruction;
import java.lang.constant.ClassDesc;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Weaves a compiled class against a small library of its own, and runs it. */
public class WeaverTest {
    private static final List<String> EVENTS = new ArrayList<>();

    /** The library's value. */
    public record Item(String name) {
        public Item plus(Item other) {
            EVENTS.add("use " + name + other.name);
            return new Item(name + other.name);
        }

        public static Item of(String name) {
            return new Item(name);
        }

        public static void release(Object result, Object dead) {
            if (dead instanceof Item item && !item.equals(result)) {
                EVENTS.add("free " + item.name);
            }
        }
    }

    /** The code that is woven. */
    public static final class Program {
        private Program() {}

        public static Item temporaries() {
            return Item.of("a").plus(Item.of("b")).plus(Item.of("c"));
        }

        public static Item reassigned() {
            Item sum = Item.of("a");
            for (int i = 0; i < 2; i++) {
                sum = sum.plus(sum);
            }
            return Item.of("z");
        }

        public static List<Item> escaped() {
            List<Item> kept = new ArrayList<>();
            Item item = Item.of("a");
            if (kept.isEmpty()) {
                kept.add(item);
            }
            kept.add(item.plus(item));
            return kept;
        }
    }

    private static final Ownership RULES = new Ownership() {
        @Override
        public ClassDesc type() {
            return ClassDesc.of(Item.class.getName());
        }

        @Override
        public boolean isNew(InvokeInstruction call) {
            return borrows(call);
        }

        @Override
        public boolean borrows(InvokeInstruction call) {
            return call.owner().matches(type());
        }

        @Override
        public boolean mayCallBack(InvokeInstruction call, int boxes) {
            return !borrows(call);
        }

        @Override
        public Class<?> hooks() {
            return Item.class;
        }
    };

    @Test
    void aTemporaryIsReleasedRightAfterItsUse() throws Exception {
        assertThat(eventsOf("temporaries"))
                .containsExactly("use ab", "free a", "free b", "use abc", "free ab", "free c");
    }

    @Test
    void aLocalIsReleasedWhenItIsAssignedAgainOrEnds() throws Exception {
        assertThat(eventsOf("reassigned")).containsExactly("use aa", "free a", "use aaaa", "free aa", "free aaaa");
    }

    @Test
    void whatEscapesOnAnyPathIsNeverReleased() throws Exception {
        assertThat(eventsOf("escaped")).containsExactly("use aa");
    }

    private static List<String> eventsOf(String method) throws Exception {
        String name = Program.class.getName();
        try (InputStream compiled = Program.class.getResourceAsStream("/" + name.replace('.', '/') + ".class");
                CellLoader cells = new CellLoader(new SourceMap())) {
            byte[] woven = new Weaver(new Slots(cells, RULES), RULES)
                    .weave(Weaver.parse(compiled.readAllBytes()), new ClassShape(), line -> line);
            var loader = new ClassLoader(WeaverTest.class.getClassLoader()) {
                final Class<?> program = defineClass(name, woven, 0, woven.length);
            };
            EVENTS.clear();
            loader.program.getMethod(method).invoke(null);
            return EVENTS;
        }
    }
}
