package dev.tensorrepl.launcher.reports;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonArray;
import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import dev.tensorrepl.launcher.support.Repl;
import dev.tensorrepl.launcher.support.Seeds;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Builds random object graphs, and holds every fix to the bytes that it promises. */
class FixPropertyTest {
    private static final String BUILDER = """
            class Box { Object item; Tensor tensor; final List<Object> items = new ArrayList<>(); static Object shared; static final Map<Object, Object> ALL = new HashMap<>(); }
            record Pair(Object first, List<Object> rest) {}
            var local = new ThreadLocal<Object>();
            var pool = new ArrayList<Object>();
            Random random;
            Object any() { return pool.isEmpty() ? 0 : pool.get(random.nextInt(pool.size())); }
            Tensor fresh() {
                var t = empty(16 << random.nextInt(16));
                return switch (random.nextInt(11)) {
                    case 0 -> t.lock();
                    case 1, 2 -> t.get(":2");
                    case 3 -> { t.requiresGrad_().sum().backward(); yield t; }
                    case 4, 5 -> t.requiresGrad_().exp().mul(any() instanceof Tensor other ? other.get(":1") : t).get(":2");
                    default -> t;
                };
            }
            Tensor tensor() { return any() instanceof Tensor t && random.nextBoolean() ? t.get(":1") : fresh(); }
            Supplier<Object> capture(Object o) { return () -> o; }
            Box box() { var b = new Box(); b.item = any(); b.tensor = tensor(); b.items.addAll(List.of(any(), tensor(), b)); pool.add(b); return b; }
            void grow(int steps) {
                for (int i = 0; i < steps; i++) pool.add(switch (random.nextInt(10)) {
                    case 0 -> box();
                    case 1 -> new Pair(any(), new LinkedList<>(List.of(any(), tensor())));
                    case 2 -> new HashMap<>(Map.of("a", any(), "b", tensor()));
                    case 3 -> new Object[] {any(), any()};
                    case 4 -> Optional.of(any());
                    case 5 -> capture(any());
                    case 6 -> new WeakReference<>(any());
                    default -> tensor();
                });
            }
            """;

    @RegisterExtension
    final Repl repl = new Repl();

    static IntStream seeds() {
        return Seeds.usually(8);
    }

    @ParameterizedTest
    @MethodSource("seeds")
    void everyFixFreesExactlyWhatItPromises(int seed) {
        repl.run(BUILDER + "{ random = new Random(" + seed + "); pool.add(fresh()); grow(25); }");
        repl.run("""
                Object a = any(), b = any(); Tensor c = tensor(), d = tensor(); Box e = box(), f = box();
                Pair g = new Pair(any(), new ArrayList<>(List.of(any(), tensor())));
                { Box.shared = any(); Box.ALL.put(1, tensor()); Box.ALL.put(2, any()); local.set(any()); }
                Stream.of(any(), tensor()).peek(x -> pool.clear()).toList()
                """);
        Random choices = new Random(seed);
        int fixes = 0;
        for (JsonObject report = repl.json("%why"); allocated(report) > 0; fixes++) {
            long classes = report.getAsJsonObject("classes").asMap().values().stream()
                    .mapToLong(JsonElement::getAsLong)
                    .sum();
            assertThat(classes).isEqualTo(report.get("reserved").getAsLong());
            assertThat(fixes).as("still allocated: %s", report).isLessThan(100);
            JsonArray entries = report.getAsJsonArray("entries");
            JsonObject entry = entries.get(choices.nextInt(entries.size())).getAsJsonObject();
            JsonObject fix = entry.getAsJsonObject("fix");
            if (!fix.getAsJsonArray("advice").isEmpty()) {
                // Advice in words is no cell to run. Deleting a variable, whose figure %whos gives, is.
                report = deleteSomething(report);
                continue;
            }
            fix.getAsJsonArray("commands").forEach(command -> repl.run(command.getAsString()));
            long before = allocated(report);
            report = repl.json("%why");
            assertThat(before - allocated(report))
                    .as(entry.toString())
                    .isEqualTo(fix.get("frees").getAsLong())
                    .isPositive();
        }
        assertThat(fixes).isGreaterThan(3);
    }

    private JsonObject deleteSomething(JsonObject report) {
        repl.run("%gc");
        JsonObject largest =
                repl.json("%whos").getAsJsonArray("variables").get(0).getAsJsonObject();
        long alone = largest.get("keeps_alive").getAsLong();
        if (alone + largest.get("shares").getAsLong() == 0) {
            repl.run("{ Box.shared = null; Box.ALL.clear(); }");
        } else {
            assertThat(repl.json("%del " + largest.get("name").getAsString())
                            .get("freed")
                            .getAsLong())
                    .as(report.toString())
                    .isEqualTo(alone);
        }
        return repl.json("%why");
    }

    private static long allocated(JsonObject report) {
        return report.get("allocated").getAsLong();
    }
}
