package dev.tensorrepl.session.source;

import static java.util.Objects.requireNonNull;

import dev.tensorrepl.common.AtomicFile;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** Paths as users type them, and writing that never leaves half a file. */
public final class UserFiles {
    private static final int MAX_FILES = 1_000;

    private UserFiles() {}

    public interface Content {
        void writeTo(OutputStream out) throws IOException;
    }

    /** A leading {@code ~/} is the home folder. */
    public static Path path(String typed) throws IOException {
        try {
            return typed.startsWith("~/")
                    ? Path.of(System.getProperty("user.home"), typed.substring(2))
                    : Path.of(typed);
        } catch (InvalidPathException e) {
            throw new IOException(e.getReason(), e);
        }
    }

    /** The files and folders that a path with the wildcards {@code *} and {@code ?} stands for, as absolute paths. */
    public static List<Path> matching(String pattern) {
        try {
            Path whole = path(pattern).toAbsolutePath();
            List<Path> found = List.of(requireNonNull(whole.getRoot()));
            for (Path name : whole) {
                Predicate<String> fits = Wildcards.matcher(name.toString());
                found = found.stream()
                        .flatMap(folder -> name.toString().matches(".*[*?].*")
                                ? list(folder).stream().filter(entry -> fits.test(String.valueOf(entry.getFileName())))
                                : Stream.of(folder.resolve(name)).filter(Files::exists))
                        .toList();
            }
            return found.stream().map(Path::normalize).toList();
        } catch (IOException e) {
            throw CellFailure.ofFile("read", pattern, e);
        }
    }

    /** Returns a folder's entries in order, or none if it cannot be read. */
    public static List<Path> list(Path folder) {
        try (Stream<Path> entries = Files.list(folder)) {
            return entries.sorted().toList();
        } catch (IOException | UncheckedIOException e) {
            return List.of();
        }
    }

    /** Returns the paths that start with a prefix. */
    public static List<String> completions(String prefix) {
        String folder = prefix.substring(0, prefix.lastIndexOf('/') + 1);
        try {
            return list(path(folder)).stream()
                    .map(entry -> folder + entry.getFileName() + (Files.isDirectory(entry) ? "/" : ""))
                    .filter(name -> name.startsWith(prefix))
                    .limit(MAX_FILES)
                    .toList();
        } catch (IOException e) {
            return List.of();
        }
    }

    public static void requireArchive(Path file) {
        try {
            new java.util.zip.ZipFile(file.toFile()).close();
        } catch (IOException e) {
            throw CellFailure.ofFile("read as a jar", file.toString(), e);
        }
    }

    public static boolean isJar(Path file) {
        return file.toString().toLowerCase(Locale.ROOT).endsWith(".jar");
    }

    /** Writes a file, or throws a {@link CellFailure} with the path and the reason, and leaves any old file whole. */
    public static void write(String file, Content content) {
        try {
            AtomicFile.write(path(file), content::writeTo);
        } catch (IOException e) {
            throw CellFailure.ofFile("write", file, e);
        }
    }
}
