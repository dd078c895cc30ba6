package dev.tensorrepl.launcher;

import dev.tensorrepl.session.CellFailure;
import dev.tensorrepl.session.UserFiles;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;

/** Reads {@code --class-path} as {@code java} does, except that a missing entry is an error. */
final class ClassPath {
    private ClassPath() {}

    static List<Path> parse(List<String> arguments) {
        return arguments.stream()
                .flatMap(argument -> Stream.of(argument.split(File.pathSeparator)))
                .filter(entry -> !entry.isEmpty())
                .flatMap(entry -> expand(entry).stream())
                .toList();
    }

    private static List<Path> expand(String entry) {
        try {
            if (!entry.equals("*") && !entry.endsWith("/*")) {
                return List.of(UserFiles.path(entry).toRealPath());
            }
            try (Stream<Path> files = Files.list(
                    UserFiles.path(entry.substring(0, entry.length() - 1)).toRealPath())) {
                return files.filter(
                                file -> file.toString().toLowerCase(Locale.ROOT).endsWith(".jar"))
                        .sorted()
                        .toList();
            }
        } catch (IOException e) {
            throw CellFailure.ofFile("add to the class path", entry, e);
        }
    }
}
