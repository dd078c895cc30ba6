package dev.tensorrepl.magics.classpath;

import dev.tensorrepl.common.Words;
import dev.tensorrepl.display.Display;
import dev.tensorrepl.session.Magic;
import dev.tensorrepl.session.MagicCall;
import dev.tensorrepl.session.Session;
import dev.tensorrepl.session.source.UserFiles;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** Adds local files to the class path. {@code %jars} takes the jars in a folder, and {@code %classpath} the folder. */
record Jars(String name) implements Magic {
    @Override
    public Usage usage() {
        String summary = name.equals("%jars")
                ? "Adds jars, or all jars in a folder, to the class path"
                : "Adds jars or folders of classes to the class path";
        return new Usage(name, "PATH...", summary, "A path may have the wildcards * and ?.");
    }

    @Override
    public Display run(MagicCall call, Session session) {
        if (call.words().isEmpty()) {
            throw new IllegalArgumentException("needs a path");
        }
        List<Path> entries = new ArrayList<>();
        for (String word : call.words()) {
            List<Path> found =
                    UserFiles.matching(word).stream().flatMap(this::entries).toList();
            if (found.isEmpty()) {
                throw new IllegalArgumentException(
                        "found no " + (name.equals("%jars") ? "jar" : "file or folder") + " at " + word);
            }
            entries.addAll(found);
        }
        return add(entries, session);
    }

    static Display add(List<Path> entries, Session session) {
        List<String> added = session.addToClassPath(entries).stream()
                .map(entry -> String.valueOf(entry.getFileName()))
                .toList();
        return Display.text(
                added.isEmpty() ? "The class path already has all of that." : "Added " + Words.some(added, 6));
    }

    private Stream<Path> entries(Path path) {
        if (!name.equals("%jars")) {
            return Stream.of(path);
        }
        return (Files.isDirectory(path) ? UserFiles.list(path).stream() : Stream.of(path)).filter(UserFiles::isJar);
    }
}
