package dev.tensorrepl.tensor.files;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.tensorrepl.tensor.convert.JavaArrays;
import dev.tensorrepl.tensor.core.TensorImpl;
import dev.tensorrepl.tensor.files.TorchPickle.Storage;
import dev.tensorrepl.tensor.files.TorchPickle.View;
import dev.tensorrepl.tensor.files.io.FileFacts;
import dev.tensorrepl.tensor.files.io.Meter;
import dev.tensorrepl.tensor.files.io.Refusal;
import dev.tensorrepl.tensor.files.io.Signatures;
import dev.tensorrepl.tensor.files.io.StoredArray;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteOrder;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import java.util.zip.CRC32;
import java.util.zip.CheckedInputStream;
import java.util.zip.ZipEntry;
import java.util.zip.ZipException;
import java.util.zip.ZipFile;

/** What {@code torch.save} writes: a zip archive with a pickle, and a member for each storage. */
final class TorchArchive {
    private static final String PICKLE = "/data.pkl";

    private final ZipFile zip;
    private final Meter meter;
    private final String folder;

    private TorchArchive(ZipFile zip, Meter meter) {
        this.zip = zip;
        this.meter = meter;
        String pickle = zip.stream()
                .map(ZipEntry::getName)
                .filter(name -> name.endsWith(PICKLE))
                .findFirst()
                .orElseThrow(() -> new Refusal("it is a zip archive, but not one from torch.save; rename a .npz"));
        this.folder = pickle.substring(0, pickle.length() - PICKLE.length());
    }

    static Map<String, TensorImpl> load(Path file, Names names, Meter meter) throws IOException {
        long size = FileFacts.sizeOf(file);
        try (ZipFile zip = new ZipFile(file.toFile())) {
            return new TorchArchive(zip, meter).read(names, size);
        } catch (ZipException | EOFException e) {
            throw Signatures.explain(
                    file, new Refusal("it is cut short, damaged, or not from torch.save" + Refusal.GET_A_WHOLE_ONE));
        }
    }

    private Map<String, TensorImpl> read(Names names, long fileSize) throws IOException {
        ZipEntry pickle = member(PICKLE, fileSize);
        Map<String, Object> values;
        try {
            checked(pickle, in -> in.transferTo(OutputStream.nullOutputStream()));
            values = TorchPickle.read(() -> zip.getInputStream(pickle));
        } catch (IOException e) {
            Meter.stopIfInterrupted();
            throw new Refusal("its pickle cannot be read: " + e.getMessage());
        }
        List<String> chosen = names.among(values.keySet());
        List<Storage> needed = chosen.stream()
                .map(values::get)
                .flatMap(value -> value instanceof View view ? Stream.of(view.storage()) : Stream.empty())
                .distinct()
                .toList();
        long total = 0;
        for (Storage storage : needed) {
            long bytes = member("/data/" + storage.key(), fileSize - total).getSize();
            if (array(storage, ByteOrder.LITTLE_ENDIAN).bytes() != bytes) {
                throw Refusal.damaged("a storage has another size than its record says");
            }
            total += bytes;
        }
        meter.expect(total);
        ByteOrder order = byteOrder();
        Map<Storage, TensorImpl> storages = new HashMap<>();
        try (Loaded loaded = new Loaded()) {
            for (Storage storage : needed) {
                checked(member("/data/" + storage.key(), fileSize), in -> {
                    TensorImpl elements = array(storage, order).read(meter.watch(in));
                    loaded.add(storage.toString(), elements);
                    storages.put(storage, elements);
                });
            }
            Map<String, TensorImpl> tensors = new LinkedHashMap<>();
            for (String name : chosen) {
                Object value = requireNonNull(values.get(name));
                tensors.put(
                        name,
                        value instanceof View view
                                ? requireNonNull(storages.get(view.storage())).alias(view.layout())
                                : JavaArrays.toTensor(value));
            }
            loaded.handOver(needed.stream().map(Storage::toString).toList());
            return tensors;
        }
    }

    private static StoredArray array(Storage storage, ByteOrder order) {
        return new StoredArray(storage.encoding(), List.of(storage.count()), order, false);
    }

    private ByteOrder byteOrder() throws IOException {
        ZipEntry entry = zip.getEntry(folder + "/byteorder");
        try (InputStream in = entry == null ? InputStream.nullInputStream() : zip.getInputStream(entry)) {
            return new String(in.readNBytes(3), UTF_8).equals("big") ? ByteOrder.BIG_ENDIAN : ByteOrder.LITTLE_ENDIAN;
        }
    }

    /** PyTorch does not compress, so no member may claim more than the file has left. */
    private ZipEntry member(String name, long room) {
        ZipEntry entry = zip.getEntry(folder + name);
        if (entry == null) {
            throw Refusal.damaged("it lacks " + Refusal.quote(name));
        } else if (entry.getSize() > room || entry.getSize() < 0) {
            throw new Refusal("it is damaged, or was compressed afterwards: " + Refusal.quote(name)
                    + " claims more bytes than it has; save it again with torch.save");
        }
        return entry;
    }

    private interface Reading {
        void from(InputStream in) throws IOException;
    }

    /** PyTorch can be told to write 0 for every checksum. */
    private void checked(ZipEntry entry, Reading reading) throws IOException {
        try (CheckedInputStream in = new CheckedInputStream(zip.getInputStream(entry), new CRC32())) {
            reading.from(in);
            if (entry.getCrc() != 0 && in.getChecksum().getValue() != entry.getCrc()) {
                throw Refusal.damaged("its checksum is wrong").of(entry.getName());
            }
        }
    }
}
