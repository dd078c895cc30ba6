package dev.tensorrepl.launcher.cells;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tensorrepl.launcher.support.Repl;
import dev.tensorrepl.tensor.DeviceMemory;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Code that outlives a variable gets the current value or an error, never 0 or null. */
class MissingValuesTest {
    @RegisterExtension
    final Repl repl = new Repl();

    @Test
    void aLambdaNamesTheVariableAndItsOwnCell() {
        repl.run("var k = 2;\nUnaryOperator<Tensor> f = t -> t.mul(k);\nvar k = 2.5;");
        assertThat(repl.fail("f.apply(ones(1))")).isEqualTo("""
                error: k has another type than when this code was compiled: it is now double. \
                Run cell 2 again, and remake any object or thread that came from it
                    at a lambda (cell 2)    UnaryOperator<Tensor> f = t -> t.mul(k);
                    at cell 4    f.apply(ones(1))""");
        repl.run("%del k");
        assertThat(repl.fail("f.apply(ones(1))")).startsWith("error: k was deleted. Declare k, then run cell 2 again");
        assertThat(repl.run("var k = 3;\nf.apply(ones(1)).item()")).isEqualTo("3.0");
    }

    @Test
    void everyKindOfValueIsRefusedToEveryKindOfReader() {
        repl.run("""
                boolean z = true; char c = 'c'; long n = 1; double d = 1; String s = "s"; int[] a = {1}; var t = ones(9);
                Supplier<Object> made() { return () -> t.numel(); }
                List<Supplier<Object>> all = List.of(() -> z, () -> c, () -> n, () -> d, () -> s, () -> a,
                    new Supplier<Object>() { public Object get() { return t; } }, made());
                /drop z c n d s a t""");
        List<String> names = List.of("z", "c", "n", "d", "s", "a", "t", "t");
        for (int i = 0; i < names.size(); i++) {
            assertThat(repl.fail("all.get(" + i + ").get()")).matches("(?s)error: " + names.get(i) + " was deleted.*");
        }
        assertThat(DeviceMemory.memoryUsed()).isZero();
    }

    @Test
    void aMethodOrAnObjectThatNoLongerCompilesNamesTheVariableAndItsCell() {
        repl.run("var k = 2;\nint twice() { return 2 * k; }\nclass A { int get() { return k; } }\nvar a = new A();");
        repl.run("var k = 2.5;");
        assertThat(repl.fail("twice()")).contains("k is now double. Change cell 2 and run it again");
        assertThat(repl.fail("a.get()")).contains("k is now double. Change cell 3 and run it again");
        repl.run("%del k");
        assertThat(repl.fail("twice()"))
                .startsWith("error: twice cannot be used until variable k is declared."
                        + " Declare that, or change cell 2 and run it again");
        assertThat(repl.run("var k = 4;\ntwice() + a.get()")).isEqualTo("12");
    }

    @Test
    void aVariableKnowsItsTypeArguments() {
        repl.run("var names = new ArrayList<String>();");
        assertThat(repl.session().variables().getFirst().genericType().getTypeName())
                .isEqualTo("java.util.ArrayList<java.lang.String>");
    }

    @Test
    void aWriteToAVariableThatIsGoneFailsAndKeepsNothing() {
        repl.run("Tensor t; int n;\nRunnable store = () -> t = ones(9), count = () -> n = 1;\n%del t\nlong n = 5;");
        assertThat(repl.fail("store.run();")).startsWith("error: t was deleted. Declare t, then run cell 3 again");
        assertThat(repl.fail("count.run();")).startsWith("error: n has another type");
        assertThat(DeviceMemory.memoryUsed()).isZero();
    }

    @Test
    void aVariableWhoseInitializerThrewHasNoValueUntilItIsAssigned() {
        repl.run("int other;\nString show() { return \"\" + k; }");
        repl.fail("int k = Integer.parseInt(\"x\"), later = 2;");
        assertThat(repl.fail("show()"))
                .startsWith("error: k has no value, because its declaration has not completed."
                        + " Assign to k, or run cell 3 again");
        assertThat(repl.fail("later + 1")).startsWith("error: later has no value");
        assertThat(repl.run("/vars")).contains("int k = (no value)");
        assertThat(repl.run("k = 4;\nshow()")).isEqualTo("\"4\"");
    }

    @Test
    void aResetVariableIsNullOnlyWhereTheNoteWasSeen() {
        repl.run("record P(int n) {}\nvar p = new P(1);\nboolean has() { return p != null; }");
        repl.run("BooleanSupplier old = () -> p != null;\nrecord P(int n, int m) {}");
        assertThat(repl.fail("has()"))
                .startsWith("error: p was reset to null, because its type P was replaced by a new version."
                        + " Assign to p, or run cell 2 again");
        assertThat(repl.fail("old.getAsBoolean()"))
                .startsWith("error: p was reset to null")
                .contains("at a lambda (cell 4)");
        assertThat(repl.run("if (p == null) p = new P(1, 2);\nhas()")).isEqualTo("true");
    }

    @Test
    void zeroAndNullThatTheUserMeantAreValues() {
        repl.run("int n; Tensor t; Later waiting; class Box {} Box box = null; class Later {} class Box { int more; }");
        assertThat(repl.run("Supplier<String> all = () -> n + \" \" + t + waiting + box;\nall.get()"))
                .isEqualTo("\"0 nullnullnull\"");
        assertThat(repl.fail("t.numel()")).contains("because \"t\" is null");
    }

    @Test
    void aReleasedResultIsNamed() {
        repl.run("ones(3)\nSupplier<Tensor> s = () -> $1;");
        assertThat(repl.fail("s.get()")).startsWith("error: $1 was released").contains("cell 2 again");
    }

    @Test
    void aStaticFieldOfAReplacedClassIsNamed() {
        repl.run("class M { static Tensor w = ones(3); static Tensor none; }");
        repl.run("List<Supplier<Tensor>> all = new ArrayList<>();\nall.addAll(List.of(() -> M.w, () -> M.none));");
        repl.run("all.get(0).get();\nclass M { static int other; }");
        assertThat(repl.fail("all.get(0).get()"))
                .startsWith("error: M.w is gone, because this version of M was replaced or deleted. Run cell 3 again");
        assertThat(repl.run("all.get(1).get() == null")).isEqualTo("true");
    }

    @Test
    void codeThatOutlivesAResetStillKnowsItsCell() {
        repl.run("var k = 2;\nSystem.getProperties().put(\"kept\", (IntSupplier) () -> k);\n%reset\nvar k = 3;");
        assertThat(repl.fail("((IntSupplier) System.getProperties().remove(\"kept\")).getAsInt()"))
                .startsWith("error: k was deleted when the session was reset")
                .contains("run cell 2 again", "at a lambda (cell 2)");
    }

    @Test
    void runningThreadsSeeTheValueUntilTheyGetTheError() {
        repl.run("""
                var t = ones(1); var name = "a"; long k = 1;
                long viaMethod() { return k; }
                var ends = new LinkedBlockingQueue<String>();
                void watch(BooleanSupplier right) { Thread.ofPlatform().daemon().start(() -> {
                    try { while (right.getAsBoolean()) Thread.yield(); ends.add("a default"); }
                    catch (RuntimeException e) { ends.add(e.getMessage()); } }); }
                watch(() -> t != null); watch(() -> name != null); watch(() -> k != 0); watch(() -> viaMethod() != 0);
                var t = ones(2); var name = "b"; long k = 2;""");
        assertThat(repl.run("ends.size()")).isEqualTo("0");
        repl.run("%del t k\nvar name = 1;");
        // The method's thread meets the empty variable, or the method that JShell recompiles just after.
        assertThat(repl.run("for (int i = 0; i < 4; i++) println(ends.take());")
                        .lines()
                        .sorted())
                .satisfiesExactlyInAnyOrder(
                        end -> assertThat(end).startsWith("t was deleted"),
                        end -> assertThat(end).startsWith("name has another type"),
                        end -> assertThat(end).startsWith("k was deleted. Declare k, then run cell 9"),
                        end -> assertThat(end)
                                .matches(
                                        "(k was deleted.*cell 4|viaMethod cannot be used until variable k is declared).*"));
    }
}
