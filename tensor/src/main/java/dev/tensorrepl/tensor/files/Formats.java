package dev.tensorrepl.tensor.files;

import static java.util.Objects.requireNonNull;

import dev.tensorrepl.common.AtomicFile;
import dev.tensorrepl.tensor.backend.ScalarType;
import dev.tensorrepl.tensor.core.TensorImpl;
import dev.tensorrepl.tensor.files.csv.CsvLoader;
import dev.tensorrepl.tensor.files.csv.CsvOptions;
import dev.tensorrepl.tensor.files.csv.CsvSaver;
import dev.tensorrepl.tensor.files.io.FileFacts;
import dev.tensorrepl.tensor.files.io.Meter;
import dev.tensorrepl.tensor.files.io.Refusal;
import dev.tensorrepl.tensor.files.io.Signature;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Picks a format by a path's extension or by its file's first bytes, and words every failure with the function's name and the path. */
public final class Formats {
    private static final int MAX_SHOWN_CHARACTERS = 500;

    private Formats() {}

    private interface Reading<T> {
        T from(Path file, Meter meter) throws IOException;
    }

    private interface Writing {
        AtomicFile.Content contentFor(String extension);
    }

    /** A null dtype leaves the choice to the format. */
    public static TensorImpl load(String path, @Nullable ScalarType dtype, String options) {
        requireNonNull(options, "load: the options are null");
        return read("load", path, (file, meter) -> switch (FileFacts.extension(file)) {
            case "npy" -> {
                if (dtype != null || !options.isBlank()) {
                    throw new Refusal("a dtype and options are for .csv and .tsv; use load(path).to(dtype)");
                }
                yield Npy.load(file, meter);
            }
            case "csv", "tsv" -> CsvLoader.load(file, path, new CsvOptions(dtype, options), meter);
            default -> throw wrongExtension(FileFacts.extension(file), "load");
        });
    }

    /** The wanted tensors of a file, or all if none is named. */
    public static Map<String, TensorImpl> loadAll(String path, List<String> wanted) {
        Names names = new Names(path, wanted);
        return read("loadAll", path, (file, meter) -> switch (FileFacts.extension(file)) {
            case "npz" -> Npz.load(file, names, meter);
            case "safetensors" -> Safetensors.load(file, names, meter);
            case "npy", "csv", "tsv" -> throw wrongExtension(FileFacts.extension(file), "load");
            default -> loadByContent(file, names, meter);
        });
    }

    /** Weights go by any name, such as {@code best.pth.tar} or {@code checkpoint-500}. */
    private static Map<String, TensorImpl> loadByContent(Path file, Names names, Meter meter) throws IOException {
        Signature signature = Signature.of(file);
        return switch (signature) {
            case ZIP -> {
                Optional<Map<String, TensorImpl>> tensors = TorchArchive.load(file, names, meter);
                yield tensors.isPresent() ? tensors.get() : Npz.load(file, names, meter);
            }
            case TORCH_LEGACY -> TorchLegacyFile.load(file, names, meter);
            case SAFETENSORS -> Safetensors.load(file, names, meter);
            default -> throw signature.refusal();
        };
    }

    public static void save(TensorImpl tensor, String path) {
        write("save", path, extension -> switch (extension) {
            case "npy" -> Npy.content(tensor);
            case "csv" -> CsvSaver.content(tensor, ',');
            case "tsv" -> CsvSaver.content(tensor, '\t');
            default -> throw wrongExtension(extension, "save");
        });
    }

    public static void saveAll(Map<String, TensorImpl> tensors, String path) {
        write("saveAll", path, extension -> switch (extension) {
            case "npz" -> NpzSaver.content(tensors);
            case "safetensors" -> Safetensors.content(tensors);
            default -> throw wrongExtension(extension, "save");
        });
    }

    private static <T> T read(String function, String path, Reading<T> reading) {
        String opening = opening(function, "read", path);
        try {
            Path file = resolve(path);
            Meter meter = new Meter(file);
            T result;
            try (meter) {
                result = reading.from(file, meter);
            }
            // Every front end shows this stream, and so does a plain program. The progress bar is finished by now.
            String subject = "Note: " + function + ": " + Refusal.printable(path, MAX_SHOWN_CHARACTERS) + ": ";
            meter.notes().forEach(note -> System.err.println(subject + note));
            return result;
        } catch (Refusal refusal) {
            throw new IllegalArgumentException(opening + refusal.getMessage());
        } catch (NoSuchFileException e) {
            String where =
                    resolve(path).isAbsolute() ? "" : " in " + Path.of("").toAbsolutePath();
            throw new UncheckedIOException(opening + "there is no such file" + where, e);
        } catch (IOException e) {
            throw failure(opening, e);
        }
    }

    private static void write(String function, String path, Writing writing) {
        String opening = opening(function, "write", path);
        try {
            Path file = resolve(path);
            AtomicFile.Content content = writing.contentFor(FileFacts.extension(file));
            if (Files.isDirectory(file)) {
                throw new Refusal("it is a folder");
            }
            AtomicFile.write(file, content);
        } catch (Refusal refusal) {
            throw new IllegalArgumentException(opening + refusal.getMessage());
        } catch (NoSuchFileException e) {
            throw new UncheckedIOException(opening + "its folder does not exist; create that first", e);
        } catch (IOException e) {
            throw failure(opening, e);
        }
    }

    private static String opening(String function, String verb, String path) {
        requireNonNull(path, function + ": the path is null");
        return function + ": cannot " + verb + " " + Refusal.printable(path, MAX_SHOWN_CHARACTERS) + ": ";
    }

    private static Path resolve(String path) {
        try {
            return path.startsWith("~/") ? Path.of(System.getProperty("user.home"), path.substring(2)) : Path.of(path);
        } catch (InvalidPathException e) {
            throw new Refusal("that is not a valid path");
        }
    }

    private static UncheckedIOException failure(String opening, IOException cause) {
        // An interrupt shows as a closed channel.
        Meter.stopIfInterrupted();
        String reason = cause instanceof FileSystemException named ? named.getReason() : cause.getMessage();
        return new UncheckedIOException(
                opening
                        + (cause instanceof AccessDeniedException
                                ? "permission denied"
                                : Refusal.printable(String.valueOf(reason), MAX_SHOWN_CHARACTERS)),
                cause);
    }

    private static Refusal wrongExtension(String extension, String verb) {
        return new Refusal(
                switch (extension) {
                    case "npy", "csv", "tsv" -> "a ." + extension + " file holds one tensor; use " + verb;
                    case "npz", "safetensors" -> "a ." + extension + " file holds tensors by name; use " + verb + "All";
                    case "pt", "pth", "bin", "ckpt" ->
                        verb.equals("load")
                                ? "a ." + extension + " file holds tensors by name; use loadAll"
                                : "PyTorch's own format is only read; save a .safetensors file, which it opens too";
                    default ->
                        "the extension picks the format: .npy, .csv or .tsv for " + verb + ", .npz or .safetensors for "
                                + verb + "All"
                                + (verb.equals("load")
                                        ? ", which also reads PyTorch's .pt files under any other name"
                                        : "");
                });
    }
}
