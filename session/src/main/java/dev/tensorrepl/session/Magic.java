package dev.tensorrepl.session;

import dev.tensorrepl.display.Display;
import dev.tensorrepl.session.source.UserFiles;
import java.util.List;

/** A command that is not Java. It returns what it shows and never prints, so every front end gets it for free. */
public interface Magic {
    /**
     * What help says about a magic.
     *
     * @param name with its sign: {@code %gc}, {@code %%memit} for one that takes a body, or {@code /drop}
     */
    record Usage(String name, String arguments, String summary, String details) {
        public String synopsis() {
            return (name + " " + arguments).strip();
        }
    }

    Usage usage();

    /** Fails by throwing a {@link CellFailure} or an {@link IllegalArgumentException} with a message for the user. */
    Display run(MagicCall call, Session session);

    /**
     * Returns what the argument that starts with {@code prefix} could be; the session filters the list. By default these are
     * paths if the usage names a FILE or a PATH.
     */
    default List<String> completions(String prefix, Session session) {
        return usage().arguments().matches(".*(FILE|PATH).*") ? UserFiles.completions(prefix) : List.of();
    }

    /** Whether the arguments are Java, to be completed and highlighted as such. */
    default boolean takesJava() {
        return false;
    }
}
