package dev.tensorrepl.tensor.files;

import dev.tensorrepl.tensor.files.io.Encoding;
import dev.tensorrepl.tensor.files.io.FileException;
import java.util.Optional;

/**
 * What the pickle of a {@code torch.save} says about a run of elements outside it.
 *
 * @param type its class, such as {@code torch.FloatStorage}
 * @param start the element from which its tensors count their offsets
 */
record TorchStorage(String key, String type, long count, long start) {
    private static final long MAX_COUNT = 1L << 58;

    TorchStorage {
        if (start < 0 || start > count || count > MAX_COUNT) {
            throw FileException.damaged("a storage has a size that none can have");
        }
    }

    Optional<Encoding> encoding() {
        return Encoding.ofTorch(kind());
    }

    /** This also works for storages that are not loaded, which the format before PyTorch 1.6 has between the others. */
    long bytes() {
        return count
                * switch (kind()) {
                    case "Untyped", "QUInt8", "QInt8", "QUInt4x2", "QUInt2x4" -> 1;
                    case "QInt32" -> 4;
                    case "ComplexFloat" -> 8;
                    case "ComplexDouble" -> 16;
                    default ->
                        encoding()
                                .orElseThrow(() -> new FileException(
                                        "it has a storage of the unknown class " + FileException.quote(type)))
                                .size;
                };
    }

    private String kind() {
        return type.replaceFirst("^torch\\.(?:\\w+\\.)?_?(\\w+)Storage$", "$1");
    }
}
