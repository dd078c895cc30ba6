package dev.tensorrepl.kernel;

import dev.tensorrepl.common.PlainText;
import dev.tensorrepl.display.Display;
import dev.tensorrepl.session.Frontend;
import dev.tensorrepl.session.source.CellFailure;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Sends a session's output to Jupyter. */
final class NotebookFrontend implements Frontend {
    private final Publisher publisher;
    private final Bundles bundles;
    private int executionCount;
    private @Nullable Map<String, Object> result;

    NotebookFrontend(Publisher publisher, Bundles bundles) {
        this.publisher = publisher;
        this.bundles = bundles;
    }

    void beginCell(int executionCount) {
        this.executionCount = executionCount;
        result = null;
    }

    /** The last result since {@link #beginCell}. */
    Optional<Map<String, Object>> result() {
        return Optional.ofNullable(result);
    }

    /** The content of an error message or reply. */
    static Map<String, Object> error(CellFailure failure) {
        List<String> lines =
                new ArrayList<>(PlainText.lines(failure.report()).lines().toList());
        String value = lines.getFirst().replaceFirst("^" + Pattern.quote(failure.kind()) + "(: |$)", "");
        lines.set(0, "\033[31m" + lines.getFirst() + "\033[0m");
        return Map.of("ename", failure.kind(), "evalue", value, "traceback", lines);
    }

    @Override
    public void show(Display display) {
        if (!display.leaves().isEmpty()) {
            publish(display, Map.of());
        }
    }

    @Override
    public void show(String id, Display display) {
        publish(display, Map.of("display_id", id));
        track(id, display);
    }

    @Override
    public void update(String id, Display display) {
        publisher.update(id, content(bundles.of(display), Map.of("display_id", id)));
        track(id, display);
    }

    @Override
    public void clear() {
        publisher.clear();
    }

    @Override
    public void result(String name, Display value) {
        result = bundles.of(value);
        publisher.outcome(
                "execute_result", Map.of("execution_count", executionCount, "data", result, "metadata", Map.of()));
    }

    @Override
    public void initialized(String name, Display value) {
        result(name, value);
    }

    @Override
    public void declared(String summary) {}

    @Override
    public void notice(String message) {
        publisher.print("stderr", "note: " + PlainText.lines(message) + "\n");
    }

    @Override
    public void failed(CellFailure failure) {
        publisher.outcome("error", error(failure));
    }

    @Override
    public boolean isRich() {
        return true;
    }

    @Override
    public Optional<Display> present(Object value, List<String> types) {
        return bundles.present(value, types);
    }

    private void track(String id, Display display) {
        if (display instanceof Display.Progress bar) {
            publisher.track(id, content(bundles.of(bar), Map.of("display_id", id)), bar.finished());
        }
    }

    private void publish(Display display, Map<String, String> transientData) {
        Map<String, Object> data = bundles.of(display);
        publisher.output(
                "display_data",
                content(data, transientData),
                data.values().stream()
                        .mapToLong(value -> value.toString().length())
                        .sum());
    }

    private static Map<String, Object> content(Map<String, Object> data, Map<String, String> transientData) {
        return Map.of("data", data, "metadata", Map.of(), "transient", transientData);
    }
}
