package dev.tensorrepl.kernel;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import java.util.List;
import java.util.Optional;

/** A message from a client. Its fields may be missing or of the wrong type, so they are read with fallbacks. */
record Request(List<byte[]> identities, JsonObject header, JsonObject content) {
    /** The parent of what is sent before any request. */
    static final Request NONE = new Request(List.of(), new JsonObject(), new JsonObject());

    String type() {
        return primitive(header, "msg_type").map(JsonElement::getAsString).orElse("");
    }

    String text(String key) {
        return primitive(content, key).map(JsonElement::getAsString).orElse("");
    }

    boolean flag(String key, boolean fallback) {
        return primitive(content, key).map(JsonElement::getAsBoolean).orElse(fallback);
    }

    int number(String key, int fallback) {
        return primitive(content, key)
                .filter(com.google.gson.JsonPrimitive::isNumber)
                .map(JsonElement::getAsInt)
                .orElse(fallback);
    }

    /** The cursor in the code, in UTF-16 units. The protocol counts code points. */
    int cursor() {
        String code = text("code");
        int length = code.codePointCount(0, code.length());
        return code.offsetByCodePoints(0, Math.clamp(number("cursor_pos", length), 0, length));
    }

    private static Optional<com.google.gson.JsonPrimitive> primitive(JsonObject object, String key) {
        return Optional.ofNullable(object.get(key))
                .filter(JsonElement::isJsonPrimitive)
                .map(JsonElement::getAsJsonPrimitive);
    }
}
