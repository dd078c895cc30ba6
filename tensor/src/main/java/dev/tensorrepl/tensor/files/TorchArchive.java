package dev.tensorrepl.tensor.files;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.tensorrepl.common.pickle.Unpickler;
import dev.tensorrepl.tensor.core.TensorImpl;
import dev.tensorrepl.tensor.files.io.FileException;
import dev.tensorrepl.tensor.files.io.FileFacts;
import dev.tensorrepl.tensor.files.io.LoadMonitor;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteOrder;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import java.util.zip.CRC32;
import java.util.zip.CheckedInputStream;
import java.util.zip.ZipEntry;
import java.util.zip.ZipException;
import java.util.zip.ZipFile;

/** What {@code torch.save} writes: a zip archive with a pickle, and a member for each storage. */
final class TorchArchive implements TorchLoader.Storages {
    private static final String PICKLE = "/data.pkl";

    private final ZipFile zip;
    private final String folder;
    private long unclaimed;

    private TorchArchive(ZipFile zip, String folder, long size) {
        this.zip = zip;
        this.folder = folder;
        this.unclaimed = size;
    }

    /** Returns empty if it is an archive of NumPy's arrays instead. */
    static Optional<Map<String, TensorImpl>> load(Path file, WantedNames names, LoadMonitor monitor)
            throws IOException {
        long size = FileFacts.sizeOf(file);
        try (ZipFile zip = new ZipFile(file.toFile())) {
            for (String name : zip.stream().map(ZipEntry::getName).toList()) {
                if (name.endsWith(PICKLE)) {
                    String folder = name.substring(0, name.length() - PICKLE.length());
                    return Optional.of(new TorchArchive(zip, folder, size).load(names, monitor));
                }
            }
            if (zip.stream().noneMatch(entry -> entry.getName().endsWith(Npz.SUFFIX))) {
                throw new FileException(
                        "it is a zip archive, but not one from torch.save or numpy.savez; unpack it first");
            }
            return Optional.empty();
        } catch (ZipException | EOFException e) {
            throw new FileException("it is cut short, damaged, or not from torch.save" + FileException.GET_A_WHOLE_ONE);
        }
    }

    private Map<String, TensorImpl> load(WantedNames names, LoadMonitor monitor) throws IOException {
        ZipEntry entry = claim(PICKLE);
        checked(entry, _ -> {});
        TorchPickle pickle = new TorchPickle();
        Unpickler.Result value = pickle.read(() -> zip.getInputStream(entry));
        return new TorchLoader(value, pickle.storages.keySet()).load(this, names, monitor);
    }

    @Override
    public ByteOrder order() throws IOException {
        ZipEntry entry = zip.getEntry(folder + "/byteorder");
        try (InputStream in = entry == null ? InputStream.nullInputStream() : zip.getInputStream(entry)) {
            return new String(in.readNBytes(3), UTF_8).equals("big") ? ByteOrder.BIG_ENDIAN : ByteOrder.LITTLE_ENDIAN;
        }
    }

    @Override
    public void requireSize(String key, long bytes) {
        if (claim("/data/" + key).getSize() != bytes) {
            throw FileException.damaged("a storage has another size than its record says");
        }
    }

    @Override
    public void read(String key, TorchLoader.Reading reading) throws IOException {
        checked(zip.getEntry(folder + "/data/" + key), reading);
    }

    /** PyTorch does not compress, so no member may claim more than the file has left. */
    private ZipEntry claim(String name) {
        ZipEntry entry = zip.getEntry(folder + name);
        if (entry == null) {
            throw FileException.damaged("it lacks " + FileException.quote(name));
        } else if (entry.getSize() > unclaimed || entry.getSize() < 0) {
            throw new FileException("it is damaged, or was compressed afterwards: " + FileException.quote(name)
                    + " claims more bytes than it has; save it again with torch.save");
        }
        unclaimed -= name.equals(PICKLE) ? 0 : entry.getSize();
        return entry;
    }

    /** PyTorch can be told to write 0 for every checksum. */
    private void checked(ZipEntry entry, TorchLoader.Reading reading) throws IOException {
        try (CheckedInputStream in = new CheckedInputStream(zip.getInputStream(entry), new CRC32())) {
            reading.from(in);
            in.transferTo(OutputStream.nullOutputStream());
            if (entry.getCrc() != 0 && in.getChecksum().getValue() != entry.getCrc()) {
                throw FileException.damaged("its checksum is wrong").of(entry.getName());
            }
        }
    }
}
