package dev.tensorrepl.kernel;

import static java.util.stream.Collectors.joining;

import dev.tensorrepl.common.PlainText;
import dev.tensorrepl.session.CodeCompletion;
import dev.tensorrepl.session.Session;
import java.util.Map;

/** Serves the requests that an editor makes while the user types. Each returns its reply's content. */
final class EditorRequests {
    private final Session session;

    EditorRequests(Session session) {
        this.session = session;
    }

    Map<String, Object> complete(Request request) {
        String code = request.text("code");
        CodeCompletion.Completions found = session.completion().complete(code, request.cursor());
        return Map.of(
                "status", "ok",
                "matches", found.words(),
                "cursor_start", code.codePointCount(0, found.start()),
                "cursor_end", code.codePointCount(0, request.cursor()),
                "metadata", Map.of());
    }

    Map<String, Object> inspect(Request request) {
        String text = session.completion().document(request.text("code"), request.cursor(), true).stream()
                .map(found -> (found.signature() + "\n" + found.text().indent(4)).strip())
                .collect(joining("\n\n"));
        Map<String, String> data = text.isEmpty() ? Map.of() : Map.of(Bundles.PLAIN, PlainText.lines(text));
        return Map.of("status", "ok", "found", !text.isEmpty(), "data", data, "metadata", Map.of());
    }

    Map<String, Object> isComplete(Request request) {
        String code = request.text("code");
        return switch (session.completion().completeness(code)) {
            case COMPLETE -> Map.of("status", "complete");
            case INVALID -> Map.of("status", "invalid");
            case INCOMPLETE -> Map.of("status", "incomplete", "indent", "    ".repeat(CodeCompletion.depth(code)));
        };
    }
}
