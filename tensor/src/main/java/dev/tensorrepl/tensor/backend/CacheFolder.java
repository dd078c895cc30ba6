package dev.tensorrepl.tensor.backend;

import static java.util.Objects.requireNonNullElse;

import dev.tensorrepl.common.AtomicFile;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.JarURLConnection;
import java.net.URL;
import java.net.URLConnection;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileAttribute;
import java.nio.file.attribute.PosixFilePermission;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Set;
import java.util.zip.CRC32;
import java.util.zip.CheckedInputStream;

/** A folder of the user's own for files that can be made again, such as native libraries and compiled kernels. */
public final class CacheFolder {
    private static final FileAttribute<Set<PosixFilePermission>> PRIVATE =
            PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------"));

    private final Path path;
    private final boolean temporary;

    private CacheFolder(Path path, boolean temporary) {
        this.path = path;
        this.temporary = temporary;
    }

    /** Opens a folder in the XDG cache folder or, where that cannot be written, a temporary one that goes when the JVM ends. */
    public static CacheFolder named(String name) throws IOException {
        String configured = requireNonNullElse(System.getenv("XDG_CACHE_HOME"), "");
        Path base = configured.startsWith("/")
                ? Path.of(configured)
                : Path.of(requireNonNullElse(System.getenv("HOME"), System.getProperty("user.home")), ".cache");
        Path path = base.resolve("tensor-repl").resolve(name);
        try {
            if (path.isAbsolute() && Files.isWritable(Files.createDirectories(path, PRIVATE))) {
                return new CacheFolder(path, false);
            }
        } catch (IOException e) {
            // A read-only home only makes the start slower.
        }
        Path temporary = Files.createTempDirectory("tensor-repl-" + name, PRIVATE);
        temporary.toFile().deleteOnExit();
        return new CacheFolder(temporary, true);
    }

    public Path path() {
        return path;
    }

    /** Other processes see the old file or the whole new one. */
    public Path write(String name, InputStream content) throws IOException {
        Path file = path.resolve(name);
        AtomicFile.replace(file, content::transferTo);
        if (temporary) {
            file.toFile().deleteOnExit();
        }
        return file;
    }

    /** A whole copy of a resource. One from an earlier run is used if its checksum is the jar's. */
    public Path copyOf(URL resource) throws IOException {
        String name = resource.getPath().substring(resource.getPath().lastIndexOf('/') + 1);
        URLConnection source = resource.openConnection();
        Path file = path.resolve(name);
        if (Files.isReadable(file)
                && source instanceof JarURLConnection jar
                && jar.getJarEntry().getCrc() == checksum(file)) {
            return file;
        }
        try (InputStream content = source.getInputStream()) {
            return write(name, content);
        }
    }

    private static long checksum(Path file) throws IOException {
        try (var in = new CheckedInputStream(new FileInputStream(file.toFile()), new CRC32())) {
            byte[] chunk = new byte[1 << 17];
            while (in.read(chunk) >= 0) {
                // The stream works out the checksum as it is read.
            }
            return in.getChecksum().getValue();
        }
    }
}
