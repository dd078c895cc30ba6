package dev.tensorrepl.magics.sources;

import dev.tensorrepl.report.snapshot.SnapshotFile;
import dev.tensorrepl.report.trace.Recording;
import dev.tensorrepl.session.MagicCall;
import dev.tensorrepl.session.Session;
import dev.tensorrepl.session.source.CellFailure;
import dev.tensorrepl.session.source.Spelling;
import dev.tensorrepl.session.source.UserFiles;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The arguments of a report that may be about a file or another process.
 *
 * @param values those of the flags that take one
 * @param words those that are no flags, of which the files come first
 */
record SourceCall(Map<String, String> values, Set<String> flags, List<String> words, MagicCall call, Session session) {
    private static final List<String> PLAIN = List.of("--json", "--all", "--peak");
    private static final Map<String, String> WITH_VALUE = Map.of(
            "--from",
            "a file",
            "--device",
            "a device",
            "--pid",
            "a process id",
            "--max-pause",
            "a time",
            "--watch",
            "a time");
    private static final String ANY_WITH_VALUE = "(?<!\\S)(" + String.join("|", WITH_VALUE.keySet()) + ")";

    static boolean namesSource(MagicCall call) {
        return call.words().stream().anyMatch(word -> word.matches("--(from|pid)(=.*)?"));
    }

    static SourceCall of(MagicCall call, Session session) {
        Map<String, String> values = new HashMap<>();
        Set<String> flags = new HashSet<>();
        List<String> words = new ArrayList<>();
        for (Iterator<String> each = call.withArguments(call.arguments().replaceAll(ANY_WITH_VALUE + "=", "$1 "))
                        .words()
                        .iterator();
                each.hasNext(); ) {
            String word = each.next();
            if (WITH_VALUE.containsKey(word)) {
                // With no process id, the error lists those that there are.
                if (!each.hasNext() && !word.equals("--pid")) {
                    throw new IllegalArgumentException(word + " needs " + WITH_VALUE.get(word));
                }
                String value = each.hasNext() ? each.next() : "";
                values.put(word, value);
                words.addAll(0, word.equals("--from") ? List.of(value) : List.of());
            } else if (!word.startsWith("--")) {
                words.add(word);
                continue;
            } else if (!PLAIN.contains(word)) {
                throw new IllegalArgumentException("there is no flag " + word
                        + Spelling.suggestion(
                                word,
                                Stream.concat(
                                                PLAIN.stream(),
                                                WITH_VALUE.keySet().stream().sorted())
                                        .toList()));
            }
            flags.add(word);
        }
        return new SourceCall(values, flags, words, call, session);
    }

    boolean fromFile() {
        return flags.contains("--from");
    }

    @Nullable
    String device() {
        return values.get("--device");
    }

    /** Returns what is no flag and no flag's value as it was typed, since a path may have quotes in it. */
    String rest() {
        return call.code()
                .source()
                .replaceAll(ANY_WITH_VALUE + "(=|\\s+)(\"[^\"]*\"|'[^']*'|\\S+)|(?<!\\S)--\\w+|;$", "")
                .strip();
    }

    /** Refuses the flags that mean nothing for a source. */
    void refuse(String source, String... others) {
        Stream.of(others).filter(flags::contains).findFirst().ifPresent(flag -> {
            throw new IllegalArgumentException("does not take " + flag + " for " + source);
        });
    }

    boolean json() {
        return flags.contains("--json");
    }

    boolean all() {
        return flags.contains("--all");
    }

    /** Reads the one file of a report that takes no other argument. */
    Recording only() {
        if (words.size() > 1) {
            throw new IllegalArgumentException(
                    "does not take '" + words.get(1) + "' with --from; put a file's name in quotes if it has spaces");
        }
        return read(words.getFirst(), device());
    }

    /** The file is read anew each time, so that the session keeps nothing of it. */
    Recording read(String file, @Nullable String chosen) {
        refuse("a snapshot", "--pid", "--max-pause", "--watch");
        try {
            return SnapshotFile.read(UserFiles.path(file), chosen, session::checkInterrupt)
                    .recording();
        } catch (IOException e) {
            throw CellFailure.ofFile("read", file, e);
        }
    }
}
