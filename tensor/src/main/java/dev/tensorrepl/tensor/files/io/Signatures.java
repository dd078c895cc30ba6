package dev.tensorrepl.tensor.files.io;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.regex.Pattern;

/** Says what a file really is, once it has failed to be what its extension says. */
public final class Signatures {
    private static final int BYTES_NEEDED = 64;
    private static final Map<String, String> KINDS = Map.of(
            "\\x93NUMPY",
            "it is a .npy file; rename it, and use load",
            ".{4}\\x00{4}\\{\"",
            "it is a .safetensors file; rename it, and use loadAll",
            "PK\\x03\\x04",
            "it is a zip archive; rename a .npz or .pt and use loadAll, or export a workbook as CSV",
            "\\x80[\\x02-\\x05](\\x95.{8})?\\x8a\\x0al\\xfc",
            "it has the format of PyTorch before 1.6; load it there, and torch.save it again",
            "\\x80[\\x02-\\x05](?!\\x00{6}|(\\x95.{8})?\\x8a\\x0al\\xfc)",
            "it holds pickled objects, which can run code; save plain arrays from Python instead",
            "\\x1f\\x8b\\x08",
            "it is compressed with gzip; unpack it first",
            "version https://git-lfs",
            "it is a Git LFS pointer; fetch the real file with git lfs pull",
            "\\s*<(?i:!doctype|html)",
            "it is a web page, as a failed download leaves; download it again");

    private Signatures() {}

    /** The refusal that the file's first bytes call for, or else the given one. */
    public static Refusal explain(Path file, Refusal otherwise) throws IOException {
        try (InputStream in = Files.newInputStream(file)) {
            String start = new String(in.readNBytes(BYTES_NEEDED), ISO_8859_1);
            return KINDS.entrySet().stream()
                    .filter(kind -> Pattern.compile(kind.getKey(), Pattern.DOTALL)
                            .matcher(start)
                            .lookingAt())
                    .map(Map.Entry::getValue)
                    .filter(reason -> !reason.contains("." + FileFacts.extension(file) + " "))
                    .findFirst()
                    .map(Refusal::new)
                    .orElse(otherwise);
        }
    }
}
