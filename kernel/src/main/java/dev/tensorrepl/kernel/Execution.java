package dev.tensorrepl.kernel;

import com.google.gson.JsonObject;
import dev.tensorrepl.session.Session;
import dev.tensorrepl.session.source.CellFailure;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Serves {@code execute_request}. */
final class Execution {
    private final Session session;
    private final Publisher publisher;
    private final NotebookFrontend notebook;
    private final CellInput stdin;
    private final InputHistory history;

    Execution(Session session, Publisher publisher, NotebookFrontend notebook, CellInput stdin, InputHistory history) {
        this.session = session;
        this.publisher = publisher;
        this.notebook = notebook;
        this.stdin = stdin;
        this.history = history;
    }

    /** Returns the reply's content. */
    Map<String, Object> run(Request request) {
        String code = request.text("code");
        boolean silent = request.flag("silent", false);
        boolean numbered = !silent && request.flag("store_history", true) && !code.isBlank();
        int count = session.cellNumber() + (numbered ? 1 : 0);
        if (!silent) {
            publisher.beginCell(request);
            publisher.send(request, "execute_input", Map.of("code", code, "execution_count", count));
        }
        Map<String, Object> reply = new LinkedHashMap<>(Map.of("status", "ok", "execution_count", count));
        try {
            publisher.setMuted(silent);
            stdin.setCell(request);
            notebook.beginCell(count);
            Optional<CellFailure> failure = session.runNotebookCell(code, numbered);
            if (numbered) {
                Object output =
                        notebook.result().map(data -> data.get(Bundles.PLAIN)).orElse(null);
                history.add(count, code, output);
            }
            if (failure.isPresent()) {
                reply.putAll(failed(failure.get()));
            } else {
                reply.put("payload", List.of());
                reply.put("user_expressions", userExpressions(request));
            }
        } finally {
            stdin.setCell(Request.NONE);
            publisher.setMuted(false);
        }
        return reply;
    }

    private Map<String, Object> userExpressions(Request request) {
        Map<String, Object> values = new LinkedHashMap<>();
        if (request.content().get("user_expressions") instanceof JsonObject expressions) {
            for (var expression : expressions.entrySet()) {
                publisher.setMuted(true);
                notebook.beginCell(0);
                String code = expression.getValue().isJsonPrimitive()
                        ? expression.getValue().getAsString()
                        : "";
                Optional<CellFailure> failure = session.runNotebookCell(code, false);
                Map<String, Object> data = notebook.result().orElse(Map.of());
                Map<String, Object> succeeded = Map.of("status", "ok", "data", data, "metadata", Map.of());
                values.put(expression.getKey(), failure.map(Execution::failed).orElse(succeeded));
            }
        }
        return values;
    }

    private static Map<String, Object> failed(CellFailure failure) {
        Map<String, Object> content = new LinkedHashMap<>(NotebookFrontend.error(failure));
        content.put("status", "error");
        return content;
    }
}
