package dev.tensorrepl.cuda.driver;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import java.io.BufferedReader;
import java.io.File;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.SymbolLookup;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.MethodHandle;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CancellationException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** One of CUDA's shared libraries, called through FFM, since JCuda's own bindings know only CUDA 12. */
public final class Library {
    private static final List<Integer> MAJOR_VERSIONS = List.of(13, 12);
    private static final Duration PATIENCE_FOR_PYTHON = Duration.ofSeconds(10);

    private final SymbolLookup symbols;
    private final Map<String, MethodHandle> handles = new ConcurrentHashMap<>();

    private Library(SymbolLookup symbols) {
        this.symbols = symbols;
    }

    /**
     * The newest version that the driver and the cards can use, from the loader's path, a toolkit, conda or pip.
     *
     * @param helper how the file of another library starts, which this one opens by name and so must be loaded first
     */
    public static Optional<Library> find(String name, String helper, Driver driver) {
        // If the machine has an old card, CUDA 12 is tried first, but 13 still serves its other cards.
        return (driver.hasOldCard() ? find(name, helper, 12) : Optional.<Library>empty())
                .or(() -> find(name, helper, driver.majorVersion()));
    }

    private static Optional<Library> find(String name, String helper, int newest) {
        List<String> files = MAJOR_VERSIONS.stream()
                .filter(major -> major <= newest)
                .map(major -> "lib" + name + ".so." + major)
                .toList();
        List<Supplier<Stream<Path>>> places = List.of(Library::toolkitFolders, Library::pipFolders);
        return files.stream()
                .flatMap(file -> open(file).stream())
                .findFirst()
                .or(() -> places.stream()
                        .flatMap(Supplier::get)
                        .flatMap(folder -> files.stream().map(folder::resolve))
                        .filter(Files::exists)
                        .flatMap(file -> openWithHelper(file, helper).stream())
                        .findFirst())
                .map(Library::new);
    }

    /** Calls a function that returns an int. Each argument is an Integer, a Long or a segment, as C declares it. */
    public int call(String function, Object... arguments) {
        try {
            return (int) handles.computeIfAbsent(function, _ -> bind(function, arguments))
                    .invokeExact(arguments);
        } catch (RuntimeException | Error e) {
            throw e;
        } catch (Throwable e) {
            throw new LinkageError(function, e);
        }
    }

    @SuppressWarnings("restricted")
    private MethodHandle bind(String function, Object[] arguments) {
        MemoryLayout[] layouts = Stream.of(arguments)
                .map(argument -> argument instanceof Integer
                        ? ValueLayout.JAVA_INT
                        : argument instanceof Long ? ValueLayout.JAVA_LONG : ValueLayout.ADDRESS)
                .toArray(MemoryLayout[]::new);
        return Linker.nativeLinker()
                .downcallHandle(symbols.findOrThrow(function), FunctionDescriptor.of(ValueLayout.JAVA_INT, layouts))
                .asSpreader(Object[].class, arguments.length);
    }

    private static Optional<SymbolLookup> openWithHelper(Path file, String helper) {
        String version = ".so." + file.toString().substring(file.toString().lastIndexOf('.') + 1);
        list(requireNonNull(file.getParent()))
                .filter(other -> other.getFileName().toString().startsWith(helper + version))
                .forEach(other -> open(other.toString()));
        return open(file.toString());
    }

    @SuppressWarnings("restricted")
    private static Optional<SymbolLookup> open(String file) {
        try {
            return Optional.of(SymbolLookup.libraryLookup(file, Arena.global()));
        } catch (IllegalArgumentException absent) {
            return Optional.empty();
        }
    }

    private static Stream<Path> toolkitFolders() {
        return Stream.concat(
                        Stream.of("CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX")
                                .flatMap(name -> Stream.ofNullable(System.getenv(name))),
                        Stream.of("/usr/local/cuda"))
                .filter(root -> root.startsWith("/"))
                .flatMap(root -> Stream.of(Path.of(root, "lib64"), Path.of(root, "lib")));
    }

    /** Only Python knows where its packages are. */
    private static Stream<Path> pipFolders() {
        try {
            Process python = new ProcessBuilder("python3", "-c", "import sys; print(*sys.path, sep='\\n')")
                    .redirectError(ProcessBuilder.Redirect.DISCARD)
                    .start();
            try (BufferedReader out = python.inputReader()) {
                List<String> roots = python.waitFor(PATIENCE_FOR_PYTHON)
                        ? out.lines().filter(line -> line.startsWith("/")).toList()
                        : List.of();
                return roots.stream()
                        .flatMap(root -> list(Path.of(root, "nvidia")))
                        .map(folder -> folder.resolve("lib"));
            } finally {
                python.destroy();
            }
        } catch (IOException e) {
            return Stream.empty();
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new CancellationException("the thread was interrupted while looking for CUDA's libraries");
        }
    }

    private static Stream<Path> list(Path folder) {
        return Stream.of(requireNonNullElse(folder.toFile().listFiles(), new File[0]))
                .map(File::toPath)
                .sorted();
    }
}
