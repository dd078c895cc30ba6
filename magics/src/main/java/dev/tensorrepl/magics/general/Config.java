package dev.tensorrepl.magics.general;

import static java.util.stream.Collectors.joining;

import dev.tensorrepl.display.Display;
import dev.tensorrepl.magics.cells.Options;
import dev.tensorrepl.memory.policy.Policy;
import dev.tensorrepl.session.Magic;
import dev.tensorrepl.session.MagicCall;
import dev.tensorrepl.session.Session;
import dev.tensorrepl.session.source.Spelling;
import dev.tensorrepl.tensor.backend.Backend;
import dev.tensorrepl.tensor.repl.Internals;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;

/** Shows and changes settings. */
final class Config implements Magic {
    private static final String USUAL_VALUES =
            "limit=default cache_limit=default history=all history=last trace=on trace=off";

    @Override
    public Usage usage() {
        String details = Stream.of(Settings.values())
                .map(setting -> setting.key() + ": " + setting.meaning)
                .collect(joining("\n"));
        return new Usage(
                "%config",
                "[--device D] [KEY[=VALUE]]...",
                "Shows or changes settings",
                details + "\nKiB, MiB and GiB are binary; kB, MB and GB are powers of 1000.");
    }

    @Override
    public List<String> completions(String prefix, Session session) {
        if (prefix.contains("=")) {
            return Stream.concat(
                            Policy.NAMES.stream().map(name -> "allocator=" + name), Stream.of(USUAL_VALUES.split(" ")))
                    .toList();
        }
        return Stream.of(Settings.values()).map(setting -> setting.key() + "=").toList();
    }

    @Override
    public Display run(MagicCall call, Session session) {
        Options options = Options.of(call);
        Backend backend = Internals.backend(options.device());
        // This also accepts spaces, as in "limit = 2 GiB".
        String tight = String.join(" ", options.rest().words())
                .replaceAll(" ?= ?", "=")
                .replaceAll("(?i)(?<=\\d) (?=[kmgt]?i?b\\b)", "");
        List<String> words = tight.isEmpty() ? List.of() : List.of(tight.split(" "));
        List<Settings> named =
                words.stream().map(word -> named(word.split("=", 2)[0])).toList();
        for (int i = 0; i < words.size(); i++) {
            if (words.get(i).contains("=")) {
                named.get(i).set(session, backend, words.get(i).split("=", 2)[1]);
            }
        }
        List<List<String>> rows = new ArrayList<>();
        for (Settings setting : named.isEmpty() ? List.of(Settings.values()) : named) {
            rows.add(List.of(setting.key(), setting.get(session, backend), named.isEmpty() ? setting.meaning : ""));
        }
        return new Display.Table(Collections.nCopies(3, Display.Column.left("")), rows, false);
    }

    private static Settings named(String key) {
        List<String> keys = Stream.of(Settings.values()).map(Settings::key).toList();
        if (!keys.contains(key)) {
            String suggestion = Spelling.suggestion(key, keys);
            throw new IllegalArgumentException("there is no setting '" + key + "'"
                    + (suggestion.isEmpty() ? "; there are " + String.join(", ", keys) : suggestion));
        }
        return Settings.valueOf(key.toUpperCase(Locale.ROOT));
    }
}
