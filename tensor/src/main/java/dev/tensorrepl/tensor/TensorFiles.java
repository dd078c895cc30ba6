package dev.tensorrepl.tensor;

import static java.util.Objects.requireNonNull;

import dev.tensorrepl.tensor.files.Formats;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * Loads and saves tensors, in the format that the path's extension names. {@code ~/} is the home folder. These are
 * preloaded at the prompt; elsewhere, import them statically.
 */
public final class TensorFiles {
    private TensorFiles() {}

    /** The tensor in a .npy, .csv or .tsv file. A table is FLOAT64: a matrix, or a vector if it has one column. */
    public static Tensor load(String path) {
        return Formats.load(path, null, "");
    }

    /** The table in a .csv or .tsv file, as a dtype. Floats are rounded; a number that does not fit is refused. */
    public static Tensor load(String path, DType dtype) {
        return load(path, dtype, "");
    }

    /**
     * The table in a .csv or .tsv file that needs some of these options to be read:
     * {@code "separator=; decimal=, skip=1 missing=NA columns=1-4,6"}.
     */
    public static Tensor load(String path, String options) {
        return Formats.load(path, null, options);
    }

    /** The table in a .csv or .tsv file, as a dtype, with options such as {@code "decimal=, skip=1"}. */
    public static Tensor load(String path, DType dtype, String options) {
        return Formats.load(path, requireNonNull(dtype, "load: the dtype is null"), options);
    }

    /** Writes a .npy, .csv or .tsv file. If that fails, an old file stays whole. */
    public static void save(Tensor tensor, String path) {
        Formats.save(Tensor.argument("save", tensor), path);
    }

    /** The tensors in a .npz or .safetensors file, by name, in the file's order. The map may be changed. */
    public static Map<String, Tensor> loadAll(String path) {
        return Formats.loadAll(path, List.of());
    }

    /** Only the tensors with these names, in this order. The rest of the file is not read. */
    public static Map<String, Tensor> loadAll(String path, String... names) {
        return Formats.loadAll(
                path,
                Stream.of(names)
                        .map(name -> requireNonNull(name, "loadAll: a name is null"))
                        .toList());
    }

    /** Writes a .npz or .safetensors file. If that fails, an old file stays whole. */
    public static void saveAll(Map<String, Tensor> tensors, String path) {
        Map<String, Tensor> checked = new LinkedHashMap<>();
        requireNonNull(tensors, "saveAll: the map is null").forEach((name, tensor) -> {
            requireNonNull(name, "saveAll: a name is null");
            checked.put(name, Tensor.argument("saveAll: \"" + name + "\"", tensor));
        });
        Formats.saveAll(checked, path);
    }
}
