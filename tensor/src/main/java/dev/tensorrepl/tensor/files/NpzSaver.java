package dev.tensorrepl.tensor.files;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.tensorrepl.common.AtomicFile;
import dev.tensorrepl.tensor.core.TensorImpl;
import dev.tensorrepl.tensor.files.io.FileException;
import java.io.FilterOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.zip.CRC32;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;

/** Writes a .npz file without compression, as {@code numpy.savez} does. */
final class NpzSaver {
    private static final int MAX_NAME_BYTES = 65_000;

    private NpzSaver() {}

    static AtomicFile.Content content(Map<String, TensorImpl> tensors) {
        Map<String, AtomicFile.Content> members = new LinkedHashMap<>();
        tensors.forEach((name, tensor) -> {
            try {
                if (name.contains("\0")
                        || !UTF_8.newEncoder().canEncode(name)
                        || name.getBytes(UTF_8).length > MAX_NAME_BYTES) {
                    throw new FileException("a zip archive cannot hold that name; pick another");
                }
                members.put(name + Npz.SUFFIX, Npy.content(tensor));
            } catch (FileException refusal) {
                throw refusal.of(name);
            }
        });
        return out -> {
            try (ZipOutputStream zip = new ZipOutputStream(new KeptOpen(out))) {
                for (var member : members.entrySet()) {
                    zip.putNextEntry(measure(member.getKey(), member.getValue()));
                    member.getValue().writeTo(zip);
                }
            }
        };
    }

    /** An entry that is not compressed must give its size and checksum before its bytes. */
    private static ZipEntry measure(String name, AtomicFile.Content content) throws IOException {
        Tally tally = new Tally();
        content.writeTo(tally);
        ZipEntry entry = new ZipEntry(name);
        entry.setMethod(ZipEntry.STORED);
        entry.setSize(tally.count);
        entry.setCrc(tally.checksum.getValue());
        return entry;
    }

    private static final class Tally extends OutputStream {
        final CRC32 checksum = new CRC32();
        long count;

        @Override
        public void write(int single) {
            write(new byte[] {(byte) single}, 0, 1);
        }

        @Override
        public void write(byte[] bytes, int offset, int length) {
            checksum.update(bytes, offset, length);
            count += length;
        }
    }

    private static final class KeptOpen extends FilterOutputStream {
        KeptOpen(OutputStream out) {
            super(out);
        }

        @Override
        public void write(byte[] bytes, int offset, int length) throws IOException {
            out.write(bytes, offset, length);
        }

        @Override
        public void close() {}
    }
}
