package dev.tensorrepl.repl;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import dev.tensorrepl.session.Frontend;
import dev.tensorrepl.session.source.CellFailure;
import dev.tensorrepl.session.source.UserFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.FileAttribute;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Arrays;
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
            mend(file, frontend);
            return Optional.of(file);
        } catch (IOException e) {
            frontend.notice("history will not be saved: "
                    + CellFailure.ofFile("write", file.toString(), e).getMessage());
            return Optional.empty();
        } catch (CellFailure e) {
            frontend.notice("history will not be saved: " + e.getMessage());
            return Optional.empty();
        }
    }

    /** JLine would give the whole file up for one bad line, such as a crash can leave. */
    private static void mend(Path file, Frontend frontend) throws IOException {
        byte[] bytes = Files.readAllBytes(file);
        String mended = new String(bytes, UTF_8)
                .lines()
                .filter(line -> line.matches("(?s)\\d{1,18}:.*"))
                .map(line -> line + "\n")
                .collect(joining());
        if (!Arrays.equals(bytes, mended.getBytes(UTF_8))) {
            Path kept = Files.copy(file, file.resolveSibling("history.damaged"), StandardCopyOption.REPLACE_EXISTING);
            UserFiles.write(file.toString(), out -> out.write(mended.getBytes(UTF_8)));
            frontend.notice("the history was damaged; its whole entries stay, and the old file is " + kept);
        }
    }

    private static FileAttribute<?> permissions(String text) {
        return PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString(text));
    }
}
