package dev.tensorrepl.kernel;

import dev.tensorrepl.common.PlainText;
import dev.tensorrepl.session.source.Wildcards;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** The latest cells of this kernel, for {@code history_request}. */
final class InputHistory {
    private static final int KEPT = 10_000;
    private static final int LONGEST_OUTPUT = 1_000;

    /** There is only the running session, and 0 means that one too. */
    private static final int SESSION = 1;

    private record Entry(int number, String input, @Nullable String output) {}

    private final Deque<Entry> entries = new ArrayDeque<>();

    void add(int number, String input, @Nullable Object output) {
        entries.add(new Entry(number, input, output == null ? null : PlainText.cut(output.toString(), LONGEST_OUTPUT)));
        if (entries.size() > KEPT) {
            entries.remove();
        }
    }

    /** Returns the history as the protocol's tuples, oldest first. */
    List<List<Object>> answer(Request request) {
        Predicate<String> fits = Wildcards.matcher(request.text("pattern").isEmpty() ? "*" : request.text("pattern"));
        Set<String> seen = new HashSet<>();
        Predicate<Entry> wanted = switch (request.text("hist_access_type")) {
            case "range" ->
                entry -> Set.of(0, SESSION).contains(request.number("session", 0))
                        && entry.number() >= request.number("start", 0)
                        && entry.number() < request.number("stop", Integer.MAX_VALUE);
            case "search" ->
                entry -> fits.test(entry.input()) && (seen.add(entry.input()) || !request.flag("unique", false));
            default -> _ -> true;
        };
        return entries.reversed().stream()
                .filter(wanted)
                .limit(Math.max(0, request.number("n", KEPT)))
                .map(entry -> List.<Object>of(
                        SESSION,
                        entry.number(),
                        request.flag("output", false) ? Arrays.asList(entry.input(), entry.output()) : entry.input()))
                .toList()
                .reversed();
    }
}
