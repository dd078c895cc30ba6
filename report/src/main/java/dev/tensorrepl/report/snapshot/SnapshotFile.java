package dev.tensorrepl.report.snapshot;

import static java.util.stream.Collectors.joining;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.common.pickle.Unpickler;
import dev.tensorrepl.report.trace.Recording;
import java.io.BufferedInputStream;
import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One device of a snapshot, PyTorch's or ours.
 *
 * @param otherDevices the numbers of the others that have memory
 */
public record SnapshotFile(Recording recording, List<Integer> otherDevices) {
    /**
     * Reads a file. Its content tells the format.
     *
     * @param device such as {@code 1} or {@code cuda:1}; null for the one that ran out of memory, or else the fullest
     * @param poll may throw, to stop it
     * @throws IOException with a clause for a sentence that names the file
     */
    public static SnapshotFile read(Path file, @Nullable String device, Runnable poll) throws IOException {
        if (Files.exists(file) && !Files.isRegularFile(file)) {
            throw new IOException(
                    Files.isDirectory(file)
                            ? "it is a folder"
                            : "it is read twice, so it must be a file and not a pipe");
        }
        Unpickler.Source source = () -> new FilterInputStream(Files.newInputStream(file)) {
            @Override
            public int read(byte[] bytes, int from, int length) throws IOException {
                poll.run();
                return super.read(bytes, from, length);
            }
        };
        try (InputStream in = new BufferedInputStream(source.open())) {
            if (isPickle(in)) {
                TorchReader reader = new TorchReader(source);
                int chosen = device == null || !device.matches("(cuda:|xpu:)?\\d{1,3}")
                        ? reader.usualDevice()
                        : Integer.parseInt(device.substring(device.indexOf(':') + 1));
                if (device != null
                        && !reader.devices().isEmpty()
                        && !reader.devices().contains(chosen)) {
                    throw noSuch(
                            device,
                            reader.devices().stream().map(String::valueOf).collect(joining(", ")));
                }
                return new SnapshotFile(
                        named(reader.recording(chosen, poll), device),
                        reader.devices().stream()
                                .filter(other -> other != chosen)
                                .toList());
            }
            return new SnapshotFile(named(JsonSnapshot.read(in), device), List.of());
        } catch (OutOfMemoryError e) {
            throw new IOException(
                    "it needs more than the Java heap's "
                            + Bytes.format(Runtime.getRuntime().maxMemory()) + "; allow more with -J-Xmx",
                    e);
        }
    }

    private static Recording named(Recording recording, @Nullable String device) throws IOException {
        String name = recording.device();
        if (device != null
                && !name.equals(device)
                && !(name.contains(":") ? name : name + ":0").endsWith(":" + device)
                && !name.startsWith(device + ":")) {
            throw noSuch(device, name);
        }
        return recording;
    }

    private static IOException noSuch(String device, String present) {
        return new IOException("it has nothing on device " + device + ", only on " + present);
    }

    /** Refuses what is often taken for a snapshot. */
    private static boolean isPickle(InputStream in) throws IOException {
        in.mark(64);
        String start = new String(in.readNBytes(64), StandardCharsets.ISO_8859_1);
        in.reset();
        String problem = start.isEmpty()
                ? "it is empty"
                : start.startsWith("PK")
                        ? "it is a zip archive, as torch.save writes, and not a memory snapshot"
                        : start.startsWith("\u001f\u008b")
                                ? "it is compressed; unpack it with gunzip"
                                : start.startsWith("version https://git-lfs")
                                        ? "it is only a Git LFS pointer; fetch the file with git lfs pull"
                                        : start.stripLeading().startsWith("<")
                                                ? "it is a web page, and not the snapshot itself"
                                                : null;
        if (problem != null) {
            throw new IOException(problem);
        }
        return start.charAt(0) == 0x80;
    }
}
