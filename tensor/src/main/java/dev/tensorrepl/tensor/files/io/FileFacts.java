package dev.tensorrepl.tensor.files.io;

import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.Locale;

/** What is known of a file before it is opened. */
public final class FileFacts {
    private FileFacts() {}

    public static String extension(Path file) {
        String name = String.valueOf(file.getFileName());
        return name.contains(".") ? name.substring(name.lastIndexOf('.') + 1).toLowerCase(Locale.ROOT) : "";
    }

    /** The size of a file that is about to be read. A pipe has none to check a header against, and may never end. */
    public static long sizeOf(Path file) throws IOException {
        BasicFileAttributes attributes = Files.readAttributes(file, BasicFileAttributes.class);
        if (!attributes.isRegularFile()) {
            throw new FileException(
                    attributes.isDirectory() ? "it is a folder" : "it is a pipe or a device; copy it to a file");
        } else if (!Files.isReadable(file)) {
            throw new AccessDeniedException(file.toString());
        } else if (attributes.size() == 0) {
            throw new FileException("it is empty" + FileException.GET_A_WHOLE_ONE);
        }
        return attributes.size();
    }
}
