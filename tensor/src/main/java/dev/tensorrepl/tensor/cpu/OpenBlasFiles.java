package dev.tensorrepl.tensor.cpu;

import dev.tensorrepl.tensor.backend.CacheFolder;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.SymbolLookup;
import java.net.URL;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Gets OpenBLAS out of its jar and into this process. */
final class OpenBlasFiles {
    private static final String LIBRARY = "libopenblas.so.0";

    /** Each before those that need it. Not every platform has all of them. */
    private static final List<String> DEPENDENCIES = List.of("libgcc_s.so.1", "libquadmath.so.0", "libgfortran.so.5");

    private OpenBlasFiles() {}

    /** Empty on a platform that has no build of it, or whose C library is too old. */
    @SuppressWarnings("restricted")
    static Optional<SymbolLookup> load() {
        URL library = resource(LIBRARY);
        if (library == null) {
            return Optional.empty();
        }
        try {
            // Each build has a folder of its own, so that two versions of the product can run at once.
            CacheFolder folder =
                    CacheFolder.named("openblas-" + library.openConnection().getContentLengthLong());
            for (String name : DEPENDENCIES) {
                URL dependency = resource(name);
                if (dependency != null) {
                    SymbolLookup.libraryLookup(folder.copyOf(dependency), Arena.global());
                }
            }
            return Optional.of(SymbolLookup.libraryLookup(folder.copyOf(library), Arena.global()));
        } catch (IOException | IllegalArgumentException | IllegalCallerException e) {
            return Optional.empty();
        }
    }

    private static @Nullable URL resource(String name) {
        String arch = System.getProperty("os.arch").replace("amd64", "x86_64").replace("aarch64", "arm64");
        return OpenBlasFiles.class.getResource("/org/bytedeco/openblas/linux-" + arch + "/" + name);
    }
}
