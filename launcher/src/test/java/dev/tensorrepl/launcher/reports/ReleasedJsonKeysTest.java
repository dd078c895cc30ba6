package dev.tensorrepl.launcher.reports;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonArray;
import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import dev.tensorrepl.launcher.support.Repl;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** The resource is a session. Under each report it has the keys that the release gave, with dots between nested ones. */
class ReleasedJsonKeysTest {
    @RegisterExtension
    final Repl repl = new Repl();

    @Test
    void everyReleasedKeyIsStillThere() throws IOException {
        String shown = "";
        for (String line : Files.readAllLines(Path.of("src/test/resources/released-json-keys.txt"))) {
            if (line.startsWith(" ")) {
                assertThat(keys(JsonParser.parseString(shown), ""))
                        .as(shown)
                        .contains(line.strip().split(" "));
            } else {
                shown = repl.run(line);
            }
        }
    }

    private static Stream<String> keys(JsonElement value, String prefix) {
        if (value instanceof JsonArray items) {
            return items.asList().stream().flatMap(item -> keys(item, prefix));
        }
        return value instanceof JsonObject object
                ? object.entrySet().stream()
                        .flatMap(member -> Stream.concat(
                                Stream.of(prefix + member.getKey()),
                                keys(member.getValue(), prefix + member.getKey() + ".")))
                : Stream.empty();
    }
}
