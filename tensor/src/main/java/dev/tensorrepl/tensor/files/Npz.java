package dev.tensorrepl.tensor.files;

import static java.util.Objects.requireNonNull;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.tensor.core.TensorImpl;
import dev.tensorrepl.tensor.files.io.FileFacts;
import dev.tensorrepl.tensor.files.io.Filling;
import dev.tensorrepl.tensor.files.io.Meter;
import dev.tensorrepl.tensor.files.io.Refusal;
import dev.tensorrepl.tensor.files.io.Signature;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Path;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.zip.CRC32;
import java.util.zip.CheckedInputStream;
import java.util.zip.ZipEntry;
import java.util.zip.ZipException;
import java.util.zip.ZipFile;

/** NumPy's format for arrays by name: a zip archive of .npy files. */
final class Npz {
    static final String SUFFIX = ".npy";

    /** The most that deflate can shrink anything by. */
    private static final int HIGHEST_RATIO = 1032;

    private final ZipFile zip;
    private final Meter meter;

    private Npz(ZipFile zip, Meter meter) {
        this.zip = zip;
        this.meter = meter;
    }

    private interface Reading {
        void from(InputStream in) throws IOException;
    }

    static Map<String, TensorImpl> load(Path file, Names names, Meter meter) throws IOException {
        long size = FileFacts.sizeOf(file);
        try (ZipFile zip = new ZipFile(file.toFile())) {
            return new Npz(zip, meter).read(names, size);
        } catch (ZipException | EOFException e) {
            throw Signature.ZIP.explain(
                    file, new Refusal("it is cut short, damaged, or not a zip archive" + Refusal.GET_A_WHOLE_ONE));
        }
    }

    private Map<String, TensorImpl> read(Names names, long fileSize) throws IOException {
        Map<String, ZipEntry> all = members(fileSize);
        Map<String, ZipEntry> members = new LinkedHashMap<>();
        Map<String, Refusal> faults = new HashMap<>();
        // Every header first, so that a bad last array is refused before the first is allocated.
        for (String name : names.among(all.keySet())) {
            ZipEntry entry = requireNonNull(all.get(name));
            members.put(name, entry);
            try {
                open(entry, in -> Npy.readHeader(in, entry.getSize()));
            } catch (Refusal refusal) {
                faults.put(name, refusal);
            }
        }
        names.requireSound(List.copyOf(members.keySet()), faults);
        meter.expect(members.values().stream()
                .mapToLong(entry -> entry.getSize() * (needsProof(entry) ? 2 : 1))
                .sum());
        for (ZipEntry entry : members.values()) {
            if (needsProof(entry)) {
                readChecked(entry, in -> discard(in, entry.getSize()));
            }
        }
        try (Loaded loaded = new Loaded()) {
            for (var member : members.entrySet()) {
                ZipEntry entry = member.getValue();
                readChecked(
                        entry,
                        in -> loaded.add(
                                member.getKey(),
                                Npy.readHeader(in, entry.getSize()).read(in)));
            }
            return loaded.handOver(members.keySet());
        }
    }

    private Map<String, ZipEntry> members(long fileSize) {
        Map<String, ZipEntry> members = new LinkedHashMap<>();
        long unclaimed = fileSize;
        for (ZipEntry entry : Collections.list(zip.entries())) {
            String name = entry.getName();
            if ((entry.isDirectory() && entry.getSize() == 0) || name.startsWith("__MACOSX/")) {
                continue;
            }
            long packed = entry.getCompressedSize();
            long size = entry.getSize();
            unclaimed -= packed;
            if (name.endsWith("/data.pkl")) {
                throw new Refusal("it holds pickled objects, as torch.save writes; rename it to .pt").of(name);
            } else if (packed < 0
                    || unclaimed < 0
                    || (entry.getMethod() == ZipEntry.STORED ? size != packed : size / HIGHEST_RATIO > packed)) {
                throw Refusal.damaged("it claims a size that the archive cannot hold")
                        .of(name);
            }
            String key = name.endsWith(SUFFIX) ? name.substring(0, name.length() - SUFFIX.length()) : name;
            if (members.put(key, entry) != null) {
                throw new Refusal("two arrays have this name; save them under different ones").of(key);
            }
        }
        return members;
    }

    /** Only inflating shows a true size. Where the file's own size is no bound, that is done once before allocating. */
    private static boolean needsProof(ZipEntry entry) {
        return entry.getSize() > Math.max(Bytes.MIB, 2 * entry.getCompressedSize());
    }

    private static void discard(InputStream in, long count) throws IOException {
        byte[] chunk = new byte[Filling.CHUNK_BYTES];
        for (long left = count; left > 0; left -= chunk.length) {
            int wanted = (int) Math.min(left, chunk.length);
            if (in.readNBytes(chunk, 0, wanted) < wanted) {
                throw Refusal.cutShort("it unpacks to less than the " + count + " bytes that it claims");
            }
        }
    }

    /** {@link ZipFile} checks neither the checksum nor the size. */
    private void readChecked(ZipEntry entry, Reading reading) throws IOException {
        open(entry, raw -> {
            CheckedInputStream in = new CheckedInputStream(meter.watch(raw), new CRC32());
            reading.from(in);
            if (in.read() >= 0 || in.getChecksum().getValue() != entry.getCrc()) {
                throw Refusal.damaged("its checksum is wrong");
            }
        });
    }

    private void open(ZipEntry entry, Reading reading) throws IOException {
        Meter.stopIfInterrupted();
        try (InputStream in = zip.getInputStream(entry)) {
            reading.from(in);
        } catch (Refusal refusal) {
            throw refusal.of(entry.getName());
        } catch (ZipException | EOFException e) {
            throw Refusal.damaged("it cannot be unpacked").of(entry.getName());
        }
    }
}
