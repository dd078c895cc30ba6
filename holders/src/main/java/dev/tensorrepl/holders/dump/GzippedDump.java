package dev.tensorrepl.holders.dump;

import static java.util.Objects.requireNonNullElse;

import dev.tensorrepl.common.Bytes;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.zip.GZIPInputStream;
import java.util.zip.ZipException;

/** Unpacks a dump, since it is read in no order. The copy has no name on disk, so nothing can leave it behind. */
final class GzippedDump {
    private static final int BUFFER = 1 << 16;

    /** Other programs need some room on that disk too. */
    private static final long ROOM_LEFT = 256 * Bytes.MIB;

    private GzippedDump() {}

    /** Returns the first bytes of a file's content, whether it is packed or not. */
    static byte[] start(Path path, int length) throws IOException {
        try (InputStream in =
                isPacked(path) ? new GZIPInputStream(Files.newInputStream(path)) : Files.newInputStream(path)) {
            return in.readNBytes(length);
        } catch (EOFException | ZipException damaged) {
            return new byte[0];
        }
    }

    static boolean isPacked(Path path) throws IOException {
        try (InputStream in = Files.newInputStream(path)) {
            return (in.read() | in.read() << 8) == GZIPInputStream.GZIP_MAGIC;
        }
    }

    static MemorySegment unpack(Path path, Arena arena, Progress progress) throws IOException {
        Path folder = Path.of(requireNonNullElse(System.getenv("TMPDIR"), "/tmp"));
        if (!Files.isDirectory(folder) || !Files.isWritable(folder)) {
            throw new IOException(
                    "it cannot be unpacked in " + folder + "; set TMPDIR to a folder that can be written");
        }
        long room = Files.getFileStore(folder).getUsableSpace() - ROOM_LEFT;
        try (FileChannel packed = FileChannel.open(path);
                InputStream in = new GZIPInputStream(Channels.newInputStream(packed), BUFFER);
                FileChannel copy = FileChannel.open(
                        Files.createTempFile(folder, "tensor-repl", null),
                        StandardOpenOption.READ,
                        StandardOpenOption.WRITE,
                        StandardOpenOption.DELETE_ON_CLOSE)) {
            OutputStream out = Channels.newOutputStream(copy);
            byte[] buffer = new byte[4 * BUFFER];
            for (int count; (count = in.readNBytes(buffer, 0, buffer.length)) > 0; ) {
                if (copy.position() > room) {
                    throw new IOException(
                            "there is no room to unpack it in " + folder + "; set TMPDIR to another folder");
                }
                out.write(buffer, 0, count);
                progress.report("Unpacking the dump", packed.position(), packed.size());
            }
            return copy.map(FileChannel.MapMode.READ_ONLY, 0, copy.size(), arena);
        } catch (EOFException e) {
            throw HprofFile.cutShort();
        } catch (ZipException e) {
            throw HprofFile.damaged("gzip reports " + e.getMessage());
        }
    }
}
