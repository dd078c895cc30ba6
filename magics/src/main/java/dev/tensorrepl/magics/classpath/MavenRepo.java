package dev.tensorrepl.magics.classpath;

import dev.tensorrepl.display.Display;
import dev.tensorrepl.session.Magic;
import dev.tensorrepl.session.MagicCall;
import dev.tensorrepl.session.Session;
import java.util.List;

/** Names another repository for {@link Maven}. */
record MavenRepo(String name, Libraries libraries) implements Magic {
    @Override
    public Usage usage() {
        return new Usage(name, "ID URL", "Adds a repository in which %maven looks", "");
    }

    @Override
    public Display run(MagicCall call, Session session) {
        List<String> words = call.words();
        if (words.size() != 2 || !words.get(1).matches("(https?|file):/.*")) {
            throw new IllegalArgumentException("needs an id, and a URL that starts with https:, http: or file:");
        }
        libraries.addRepository(words.get(0), words.get(1));
        return Display.group();
    }
}
