package dev.tensorrepl.tensor.files.io;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.regex.Pattern;

/** What a file is by its first bytes, and what to say of one that was expected to be something else. */
public enum FileSignature {
    NPY("\\x93NUMPY", "it is a .npy file; rename it, and use load"),
    ZIP("PK\\x03\\x04", "it is a zip archive; rename a .npz or .pt and use loadAll, or export a workbook as CSV"),
    SAFETENSORS(".{4}\\x00{4}\\{", "it is a .safetensors file; rename it, and use loadAll"),
    TORCH_LEGACY(
            "\\x80[\\x02-\\x05](\\x95.{8})?\\x8a\\x0al\\xfc",
            "it is from torch.save; rename it to .pt, and use loadAll"),
    PICKLE(
            "\\x80[\\x02-\\x05](?!\\x00{6})",
            "it holds pickled objects, which can run code; save plain arrays from Python instead"),
    TAR(
            ".{257}ustar *\\x00",
            "it is a tar archive; unpack it, or if it is from PyTorch 0.1, torch.load it and torch.save it again"),
    GZIP("\\x1f\\x8b\\x08", "it is compressed with gzip; unpack it first"),
    GIT_LFS("version https://git-lfs", "it is a Git LFS pointer; fetch the real file with git lfs pull"),
    HTML("\\s*<(?i:!doctype|html)", "it is a web page, as a failed download leaves; download it again"),
    UNKNOWN("", "it is no .npz or .safetensors file, and not from torch.save, as .pt, .pth, .bin and .ckpt files are");

    private static final int BYTES_NEEDED = 512;

    private final Pattern start;
    private final String reason;

    FileSignature(String start, String reason) {
        this.start = Pattern.compile(start, Pattern.DOTALL);
        this.reason = reason;
    }

    public static FileSignature of(Path file) throws IOException {
        FileFacts.sizeOf(file);
        try (InputStream in = Files.newInputStream(file)) {
            String start = new String(in.readNBytes(BYTES_NEEDED), ISO_8859_1);
            return Arrays.stream(values())
                    .filter(signature -> signature.start.matcher(start).lookingAt())
                    .findFirst()
                    .orElseThrow();
        }
    }

    public FileException refusal() {
        return new FileException(reason);
    }

    /** Explains why a file has failed to load as this kind: by its first bytes if they tell, and else by the given exception. */
    public FileException explain(Path file, FileException otherwise) throws IOException {
        FileSignature found = of(file);
        return found == this || found == UNKNOWN ? otherwise : found.refusal();
    }
}
