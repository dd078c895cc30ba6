package dev.tensorrepl.kernel;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.GsonBuilder;
import dev.tensorrepl.session.source.CellFailure;
import dev.tensorrepl.session.source.UserFiles;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;

/** The file by which Jupyter finds and starts the kernel. */
public record KernelSpec(String name, String displayName, List<String> command, Map<String, String> environment) {
    public KernelSpec {
        if (!name.matches("[A-Za-z0-9_][A-Za-z0-9._-]*")) {
            throw new IllegalArgumentException(
                    "a kernel's name has only letters, digits, '.', '_' and '-', unlike '" + name + "'");
        }
    }

    /** Returns Jupyter's data folder for this user. */
    public static Path userFolder() {
        Path home = Path.of(variable("HOME").orElse(System.getProperty("user.home")));
        return variable("JUPYTER_DATA_DIR")
                .map(Path::of)
                .orElse(variable("XDG_DATA_HOME")
                        .map(Path::of)
                        .orElse(home.resolve(".local/share"))
                        .resolve("jupyter"));
    }

    /** Returns Jupyter's data folder under an installation prefix. */
    public static Path folderUnder(Path prefix) {
        return prefix.resolve("share/jupyter");
    }

    /** What Python would call {@code sys.prefix}: the active environment, or else the one that has {@code jupyter}. */
    public static Path environmentPrefix() {
        return variable("VIRTUAL_ENV")
                .or(() -> variable("CONDA_PREFIX"))
                .map(Path::of)
                .or(() -> Stream.of(variable("PATH").orElse("").split(File.pathSeparator))
                        .map(folder -> Path.of(folder).toAbsolutePath())
                        .filter(folder -> folder.endsWith("bin") && Files.isExecutable(folder.resolve("jupyter")))
                        .findFirst()
                        .map(Path::getParent))
                .orElseThrow(() -> new IllegalArgumentException(
                        "--sys-prefix: no environment is active, and jupyter is not on PATH; use --prefix DIR"));
    }

    /** Returns the kernel's own folder, or throws a {@link CellFailure} that names it. */
    public Path install(Path dataFolder) {
        Path folder = dataFolder.toAbsolutePath().normalize().resolve("kernels").resolve(name.toLowerCase(Locale.ROOT));
        Map<String, Object> spec = new TreeMap<>();
        spec.put("argv", command);
        spec.put("display_name", displayName);
        spec.put("language", "java");
        spec.put("interrupt_mode", "message");
        spec.put("env", environment);
        spec.put("metadata", Map.of("tensor_repl", Map.of("format", 1)));
        try {
            Files.createDirectories(folder);
        } catch (IOException e) {
            throw CellFailure.ofFile("write", folder.toString(), e);
        }
        String json = new GsonBuilder()
                        .setPrettyPrinting()
                        .disableHtmlEscaping()
                        .create()
                        .toJson(spec) + "\n";
        UserFiles.write(folder.resolve("kernel.json").toString(), out -> out.write(json.getBytes(UTF_8)));
        return folder;
    }

    private static Optional<String> variable(String name) {
        return Optional.ofNullable(System.getenv(name)).filter(value -> !value.isEmpty());
    }
}
