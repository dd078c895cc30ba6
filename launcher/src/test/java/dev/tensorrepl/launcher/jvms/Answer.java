package dev.tensorrepl.launcher.jvms;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonArray;
import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import dev.tensorrepl.launcher.support.Command;
import java.util.stream.Stream;

/** What {@code explain --json} printed. */
record Answer(JsonObject json) {
    static Answer of(String... arguments) throws Exception {
        return new Answer(JsonParser.parseString(text(
                        Stream.concat(Stream.of(arguments), Stream.of("--json")).toArray(String[]::new)))
                .getAsJsonObject());
    }

    /** Runs {@code explain}, which must succeed and give none of the services' keys away. */
    static String text(String... arguments) throws Exception {
        Command run = run(arguments);
        assertThat(run.status()).as(run.err()).isZero();
        assertThat(run.out()).doesNotContain("secret");
        return run.out();
    }

    static String refusal(String... arguments) throws Exception {
        Command run = run(arguments);
        assertThat(run.status()).as(run.out()).isEqualTo(2);
        assertThat(run.err()).startsWith("tensor-repl: ").hasLineCount(1);
        return run.err();
    }

    JsonObject process() {
        return json.getAsJsonObject("process");
    }

    long ledger(String row) {
        return process().getAsJsonObject("classes").get(row).getAsLong();
    }

    JsonObject entry(String kind, String path) {
        return find(process().getAsJsonArray("entries"), kind, path);
    }

    long bytes(String kind, String path) {
        return entry(kind, path).get("bytes").getAsLong();
    }

    JsonObject rise(String kind, String path) {
        return find(json.getAsJsonArray("growth"), kind, path);
    }

    private static Command run(String... arguments) throws Exception {
        return Command.run(
                Stream.concat(Stream.of("explain"), Stream.of(arguments)).toArray(String[]::new));
    }

    private static JsonObject find(JsonArray entries, String kind, String path) {
        return entries.asList().stream()
                .map(JsonElement::getAsJsonObject)
                .filter(entry -> entry.get("class").getAsString().equals(kind)
                        && entry.getAsJsonArray("paths").get(0).getAsString().equals(path))
                .findFirst()
                .orElseThrow(() -> new AssertionError("no " + kind + " at " + path + " in " + entries));
    }
}
