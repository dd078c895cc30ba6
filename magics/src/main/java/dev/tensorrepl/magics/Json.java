package dev.tensorrepl.magics;

import com.google.gson.GsonBuilder;
import dev.tensorrepl.display.Display;
import dev.tensorrepl.display.PlainText;
import dev.tensorrepl.memory.Place;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A JSON object with its keys in order. */
final class Json {
    /** Raised when a key is removed or changes its meaning. */
    static final int FORMAT = 1;

    private final Map<String, @Nullable Object> members = new LinkedHashMap<>();

    static @Nullable Json of(@Nullable Place place) {
        if (place == null) {
            return null;
        }
        return new Json()
                .with("label", place.label())
                .with("file", place.file())
                .with("line", place.line())
                .with("code", place.code());
    }

    /** @param value a string, number, boolean, object of this class, list of those, or null */
    Json with(String key, @Nullable Object value) {
        members.put(key, plain(value));
        return this;
    }

    Display display() {
        return Display.text(toString());
    }

    /** On one line. */
    @Override
    public String toString() {
        return PlainText.lines(new GsonBuilder()
                .serializeNulls()
                .disableHtmlEscaping()
                .create()
                .toJson(members));
    }

    private static @Nullable Object plain(@Nullable Object value) {
        return switch (value) {
            case Json object -> object.members;
            case List<?> items -> items.stream().map(Json::plain).toList();
            case null, default -> value;
        };
    }
}
