package dev.tensorrepl.tensor.files;

import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFilePermission;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;

/** Writes a file so that a reader, even after a crash, finds either all of the old one or all of the new. */
final class AtomicFile {
    private static final int MOST_LINKS = 40;
    private static final int BUFFER_BYTES = 1 << 16;

    /** Drafts that are being written, which go if the process is told to end. */
    private static final Set<Path> DRAFTS = ConcurrentHashMap.newKeySet();

    static {
        try {
            Runtime.getRuntime()
                    .addShutdownHook(new Thread(
                            () -> DRAFTS.forEach(draft -> draft.toFile().delete())));
        } catch (IllegalStateException alreadyEnding) {
            // The first save is in a hook of the user's, which is waited for.
        }
    }

    private AtomicFile() {}

    interface Content {
        /** Leaves the stream open. */
        void writeTo(OutputStream out) throws IOException;
    }

    static void write(Path file, Content content) throws IOException {
        if (Files.isDirectory(file)) {
            throw new Refusal("it is a folder");
        } else if (Files.exists(file) && !Files.isRegularFile(file)) {
            // A device or a pipe must not be replaced.
            try (OutputStream out = Files.newOutputStream(file, StandardOpenOption.WRITE)) {
                fill(out, content);
            }
        } else {
            replace(behindLinks(file), content);
        }
    }

    /** Unlike {@code toRealPath}, this also follows a link to a file that is yet to be written. */
    private static Path behindLinks(Path file) throws IOException {
        Path target = file.toAbsolutePath();
        for (int links = 0; Files.isSymbolicLink(target); links++) {
            if (links == MOST_LINKS) {
                throw new Refusal("it is a loop of symbolic links; remove it");
            }
            target = target.resolveSibling(Files.readSymbolicLink(target));
        }
        return target;
    }

    private static void replace(Path target, Content content) throws IOException {
        boolean replacing = Files.exists(target);
        if (replacing && !Files.isWritable(target)) {
            throw new AccessDeniedException(target.toString());
        }
        Path draft = target.resolveSibling(".tensor-repl-" + UUID.randomUUID());
        FileChannel channel = FileChannel.open(draft, StandardOpenOption.CREATE_NEW, StandardOpenOption.WRITE);
        DRAFTS.add(draft);
        try {
            try (channel) {
                if (replacing) {
                    copyPermissions(target, draft);
                }
                fill(Channels.newOutputStream(channel), content);
                channel.force(true);
            }
            Files.move(draft, target, StandardCopyOption.ATOMIC_MOVE);
        } finally {
            DRAFTS.remove(draft);
            Files.deleteIfExists(draft);
        }
    }

    private static void copyPermissions(Path from, Path to) throws IOException {
        Set<PosixFilePermission> permissions = Files.getPosixFilePermissions(from);
        // File systems that give every file the same permissions refuse to set them.
        if (!permissions.equals(Files.getPosixFilePermissions(to))) {
            Files.setPosixFilePermissions(to, permissions);
        }
    }

    private static void fill(OutputStream out, Content content) throws IOException {
        OutputStream buffered = new BufferedOutputStream(out, BUFFER_BYTES);
        content.writeTo(buffered);
        buffered.flush();
    }
}
