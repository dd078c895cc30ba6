package dev.tensorrepl.magics.classpath;

import dev.tensorrepl.display.Display;
import dev.tensorrepl.session.Magic;
import dev.tensorrepl.session.MagicCall;
import dev.tensorrepl.session.Session;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;

/** Adds libraries from Maven repositories. */
record Maven(String name, Libraries libraries) implements Magic {
    @Override
    public Usage usage() {
        return new Usage(
                name,
                "GROUP:ARTIFACT[:TYPE[:CLASSIFIER]]:VERSION... [--from REPOSITORY_ID]",
                "Adds Maven artifacts and their dependencies to the class path",
                "It uses the local repository, mirrors, proxies and credentials of ~/.m2/settings.xml.");
    }

    @Override
    public Display run(MagicCall call, Session session) {
        List<String> coordinates = new ArrayList<>();
        List<String> from = new ArrayList<>();
        for (Iterator<String> words = call.words().iterator(); words.hasNext(); ) {
            String word = words.next();
            if (word.startsWith("--from=") || (word.equals("--from") && words.hasNext())) {
                from.addAll(List.of(
                        (word.equals("--from") ? words.next() : word.substring("--from=".length())).split(",")));
            } else {
                coordinates.add(word);
            }
        }
        if (coordinates.isEmpty()) {
            throw new IllegalArgumentException("needs an artifact, such as org.apache.commons:commons-lang3:3.17.0");
        }
        return Libraries.add(session, () -> libraries.resolve(coordinates, from));
    }
}
