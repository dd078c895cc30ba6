package dev.tensorrepl.magics.snapshot;

import dev.tensorrepl.report.snapshot.SnapshotFile;
import dev.tensorrepl.report.trace.Recording;
import dev.tensorrepl.session.MagicCall;
import dev.tensorrepl.session.Session;
import dev.tensorrepl.session.source.CellFailure;
import dev.tensorrepl.session.source.Spelling;
import dev.tensorrepl.session.source.UserFiles;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.Iterator;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The arguments of a report that may be about a file.
 *
 * @param words those that are no flags, of which the files come first
 */
record FileCall(boolean fromFile, @Nullable String device, Set<String> flags, List<String> words, Session session) {
    private static final List<String> FLAGS = List.of("--json", "--all", "--peak", "--from", "--device");

    static boolean namesFile(MagicCall call) {
        return call.words().stream().anyMatch(word -> word.matches("--from(=.*)?"));
    }

    static FileCall of(MagicCall call, Session session) {
        String device = null;
        Set<String> flags = new HashSet<>();
        List<String> words = new ArrayList<>();
        for (Iterator<String> each = call.withArguments(
                                call.arguments().replaceAll("(?<!\\S)(--from|--device)=", "$1 "))
                        .words()
                        .iterator();
                each.hasNext(); ) {
            String word = each.next();
            if (word.equals("--from") || word.equals("--device")) {
                if (!each.hasNext()) {
                    throw new IllegalArgumentException(
                            word + " needs " + (word.equals("--from") ? "a file" : "a device"));
                }
                String value = each.next();
                if (word.equals("--from")) {
                    words.addFirst(value);
                } else {
                    device = value;
                }
            } else if (!word.startsWith("--")) {
                words.add(word);
            } else if (!FLAGS.contains(word)) {
                throw new IllegalArgumentException("there is no flag " + word + Spelling.suggestion(word, FLAGS));
            }
            flags.add(word);
        }
        return new FileCall(flags.contains("--from"), device, flags, words, session);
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
        return read(words.getFirst(), device);
    }

    /** The file is read anew each time, so that the session keeps nothing of it. */
    Recording read(String file, @Nullable String chosen) {
        try {
            return SnapshotFile.read(UserFiles.path(file), chosen, session::checkInterrupt)
                    .recording();
        } catch (IOException e) {
            throw CellFailure.ofFile("read", file, e);
        }
    }
}
