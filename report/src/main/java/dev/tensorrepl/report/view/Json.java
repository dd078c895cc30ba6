package dev.tensorrepl.report.view;

import com.google.gson.GsonBuilder;
import dev.tensorrepl.common.PlainText;
import dev.tensorrepl.display.Display;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A JSON object with its keys in order. */
public final class Json {
    /** Raised when a key is removed or changes its meaning. */
    public static final int FORMAT = 1;

    private final Map<String, @Nullable Object> members = new LinkedHashMap<>();

    /** The start of every report. */
    public static Json about(String device) {
        return new Json().with("format", FORMAT).with("device", device);
    }

    /** Adds a string, number, boolean, object of this class, list of those, or null. */
    public Json with(String key, @Nullable Object value) {
        members.put(key, plain(value));
        return this;
    }

    public Json withAll(Json others) {
        members.putAll(others.members);
        return this;
    }

    public Display display() {
        return Display.text(toString());
    }

    /** Writes the object on one line. */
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
