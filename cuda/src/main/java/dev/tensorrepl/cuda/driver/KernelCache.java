package dev.tensorrepl.cuda.driver;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.tensorrepl.tensor.backend.CacheFolder;
import java.io.ByteArrayInputStream;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.SequenceInputStream;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.Arrays;
import java.util.HexFormat;
import org.jspecify.annotations.Nullable;

/** Compiled kernels on disk, under a hash of their source and options. Each has that source beside it, for profilers and for people. */
public final class KernelCache {
    private static final int DIGEST_BYTES = 32;

    /** A kernel's machine code, and the name of its function. */
    @SuppressWarnings("ArrayRecordComponent") // Never compared.
    public record Compiled(String name, byte[] cubin) {}

    private final Nvrtc nvrtc;

    public KernelCache(Nvrtc nvrtc) {
        this.nvrtc = nvrtc;
    }

    /** Compiles {@code code}, which calls its function {@code KERNEL}, unless that was done before. */
    public Compiled get(String template, String code, int architecture) {
        String source = "// " + String.join(" ", Nvrtc.OPTIONS) + "\n" + code;
        String name = template + "_" + HexFormat.of().formatHex(digest(source.getBytes(UTF_8)), 0, 12);
        String named = "#define KERNEL " + name + "\n" + source;
        String file = name + ".sm_" + architecture + ".nvrtc-" + nvrtc.version;
        byte[] cubin = null;
        try {
            CacheFolder folder = CacheFolder.named("kernels");
            cubin = read(folder.path().resolve(file));
            if (cubin == null) {
                cubin = nvrtc.compile(named, architecture);
                folder.write(name + ".cu", new ByteArrayInputStream(named.getBytes(UTF_8)));
                folder.write(
                        file,
                        new SequenceInputStream(
                                new ByteArrayInputStream(digest(cubin)), new ByteArrayInputStream(cubin)));
            }
        } catch (IOException e) {
            // A full disk costs only the time to compile again.
        }
        return new Compiled(name, cubin != null ? cubin : nvrtc.compile(named, architecture));
    }

    /** Returns null unless the file is there and whole. The driver trusts the sizes inside a cubin, so a damaged one is unsafe. */
    private static byte @Nullable [] read(Path file) {
        try (InputStream in = new FileInputStream(file.toFile())) {
            byte[] expected = in.readNBytes(DIGEST_BYTES);
            byte[] cubin = in.readAllBytes();
            return Arrays.equals(expected, digest(cubin)) ? cubin : null;
        } catch (IOException absent) {
            return null;
        }
    }

    private static byte[] digest(byte[] bytes) {
        try {
            return MessageDigest.getInstance("SHA-256").digest(bytes);
        } catch (NoSuchAlgorithmException e) {
            throw new AssertionError("every JDK has SHA-256", e);
        }
    }
}
