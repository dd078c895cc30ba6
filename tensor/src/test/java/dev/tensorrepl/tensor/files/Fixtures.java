package dev.tensorrepl.tensor.files;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.tensorrepl.memory.Allocator;
import dev.tensorrepl.memory.Stat;
import dev.tensorrepl.tensor.Tensor;
import dev.tensorrepl.tensor.TensorFiles;
import dev.tensorrepl.tensor.Tensors;
import dev.tensorrepl.tensor.repl.Internals;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;

/** Files made byte by byte, with none of the code that they test. */
final class Fixtures {
    /** More than a small file's tensors take, and less than any claim in a test. */
    static final long SMALL = 1 << 20;

    private static final Allocator ALLOCATOR = Internals.backend(Tensors.cpu()).allocator();

    private Fixtures() {}

    static byte[] npy(String descr, String shape, byte[] data) {
        return npy(1, "{'descr': " + descr + ", 'fortran_order': False, 'shape': " + shape + ", }", data);
    }

    static byte[] npy(int version, String header, byte[] data) {
        byte[] text = (header + "\n").getBytes(UTF_8);
        ByteBuffer file = little((version == 1 ? 10 : 12) + text.length + data.length);
        file.put((byte) 0x93).put("NUMPY".getBytes(UTF_8)).put((byte) version).put((byte) 0);
        if (version == 1) {
            file.putShort((short) text.length);
        } else {
            file.putInt(text.length);
        }
        return bytesOf(file.put(text).put(data));
    }

    /** Single quotes in the header stand for double ones. */
    static byte[] safetensors(String header, byte[] data) {
        byte[] text = header.replace('\'', '"').getBytes(UTF_8);
        return bytesOf(little(8 + text.length + data.length)
                .putLong(text.length)
                .put(text)
                .put(data));
    }

    static byte[] deflatedZip(Map<String, byte[]> members) throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (ZipOutputStream zip = new ZipOutputStream(bytes)) {
            for (var member : members.entrySet()) {
                ZipEntry entry = new ZipEntry(member.getKey());
                entry.setTime(1_700_000_000_000L);
                zip.putNextEntry(entry);
                zip.write(member.getValue());
            }
        }
        return bytes.toByteArray();
    }

    static ByteBuffer little(int bytes) {
        return ByteBuffer.allocate(bytes).order(LITTLE_ENDIAN);
    }

    static byte[] bytesOf(ByteBuffer buffer) {
        byte[] bytes = new byte[buffer.capacity()];
        buffer.get(0, bytes);
        return bytes;
    }

    /** The one tensor of a .npy or .csv file has the name "". */
    static Map<String, Tensor> loadAny(Path file) {
        String path = file.toString();
        return path.matches(".*\\.(npz|safetensors|pt)")
                ? TensorFiles.loadAll(path)
                : Map.of("", TensorFiles.load(path));
    }

    /** Why a file is refused, after checking that the message names it and that the attempt cost no memory. */
    static String refusal(Path file, byte[] content) throws IOException {
        Files.write(file, content);
        long before = startMeasuring();
        Throwable thrown = catchThrowable(() -> loadAny(file));
        String reason = reason(thrown, file);
        assertThat(peakSince(before)).isLessThan(SMALL);
        assertThat(allocated()).isLessThanOrEqualTo(before);
        return reason;
    }

    static String reason(Throwable thrown, Path file) {
        assertThat(thrown).isExactlyInstanceOf(IllegalArgumentException.class);
        String opening = ": cannot read " + file + ": ";
        String message = thrown.getMessage();
        assertThat(message).matches("load(All)?\\Q" + opening + "\\E\\P{Cc}{10,900}");
        return message.substring(message.indexOf(opening) + opening.length());
    }

    /** Unlike {@code memoryAllocated()}, this does not collect, which would hide a tensor that was not closed. */
    static long allocated() {
        return ALLOCATOR.current(Stat.ALLOCATED_BYTES);
    }

    static long startMeasuring() {
        ALLOCATOR.resetPeak(Stat.ALLOCATED_BYTES);
        return allocated();
    }

    static long peakSince(long before) {
        return ALLOCATOR.peak(Stat.ALLOCATED_BYTES) - before;
    }

    static void assertSame(Tensor actual, Tensor expected) {
        assertThat(actual.dtype()).isEqualTo(expected.dtype());
        assertThat(actual.shape()).isEqualTo(expected.shape());
        // Arrays of doubles are compared by their bits, so NaN equals NaN, and -0.0 is not 0.0.
        assertThat(actual.toDoubleArray()).isEqualTo(expected.toDoubleArray());
        assertThat(actual.toLongArray()).isEqualTo(expected.toLongArray());
    }
}
