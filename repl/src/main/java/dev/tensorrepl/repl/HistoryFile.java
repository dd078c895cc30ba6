package dev.tensorrepl.repl;

import dev.tensorrepl.session.CellFailure;
import dev.tensorrepl.session.Frontend;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.FileAttribute;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Where the prompt's history is kept between sessions. */
final class HistoryFile {
    private HistoryFile() {}

    /** Makes the file, private to the user, unless it is there. Empty if that is not possible. */
    static Optional<Path> prepare(Frontend frontend) {
        Map<String, String> environment = System.getenv();
        String state = environment.getOrDefault("XDG_STATE_HOME", "");
        String home = environment.getOrDefault("HOME", System.getProperty("user.home"));
        Path folder =
                (state.startsWith("/") ? Path.of(state) : Path.of(home, ".local", "state")).resolve("tensor-repl");
        Path file = folder.resolve("history");
        try {
            Files.createDirectories(folder, permissions("rwx------"));
            Files.newByteChannel(
                            file,
                            Set.of(StandardOpenOption.CREATE, StandardOpenOption.APPEND),
                            permissions("rw-------"))
                    .close();
            return Optional.of(file);
        } catch (IOException e) {
            frontend.notice("history will not be saved: "
                    + CellFailure.ofFile("write", file.toString(), e).getMessage());
            return Optional.empty();
        }
    }

    private static FileAttribute<?> permissions(String text) {
        return PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString(text));
    }
}
