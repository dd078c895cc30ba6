package dev.tensorrepl.launcher.process;

import static dev.tensorrepl.common.Bytes.MIB;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import dev.tensorrepl.launcher.support.Child;
import java.io.IOException;
import java.util.List;

/** Reads the {@code process} part of reports. */
final class Reports {
    private Reports() {}

    static List<JsonObject> entries(JsonObject report) {
        return report.getAsJsonObject("process").getAsJsonArray("entries").asList().stream()
                .map(JsonElement::getAsJsonObject)
                .toList();
    }

    static List<String> texts(JsonObject owner, String key) {
        return owner.getAsJsonArray(key).asList().stream()
                .map(JsonElement::getAsString)
                .toList();
    }

    /** Finds a leak of 200 MiB, applies its fix, and sees RSS fall by what that promised. */
    static void assertFoundAndFixed(Child child, String kind, String path, String command) throws IOException {
        child.type("%gc");
        // What earlier tests left in a pool may be larger, and has no fix.
        JsonObject entry = entries(child.json("%why")).stream()
                .filter(each -> each.get("fix").isJsonObject())
                .findFirst()
                .orElseThrow();
        JsonObject fix = entry.getAsJsonObject("fix");
        assertThat(entry.get("class").getAsString()).as("%s", entry).isEqualTo(kind);
        assertThat(texts(entry, "paths")).startsWith(path);
        assertThat(entry.get("bytes").getAsLong()).isCloseTo(200 * MIB, withinPercentage(5));
        assertThat(texts(fix, "commands")).containsExactly(command);
        assertThat(texts(fix, "advice")).isEmpty();
        child.type("%gc");
        long before = child.rss();
        child.run(command + ";");
        child.type("%gc");
        assertThat(before - child.rss()).isCloseTo(fix.get("frees").getAsLong(), withinPercentage(10));
    }
}
