package dev.tensorrepl.launcher;

import static java.util.Objects.requireNonNullElse;

import dev.tensorrepl.magics.TensorSession;
import dev.tensorrepl.magics.general.Settings;
import dev.tensorrepl.repl.SlashCommands;
import dev.tensorrepl.session.Frontend;
import dev.tensorrepl.session.Session;
import dev.tensorrepl.session.source.CellFailure;
import dev.tensorrepl.session.source.UserFiles;
import dev.tensorrepl.tensor.Device;
import dev.tensorrepl.tensor.Tensors;
import java.io.File;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;
import picocli.CommandLine.ScopeType;

/** The flags that shape a session, whichever front end it has. */
final class SessionFlags {
    @Option(
            names = "--device",
            scope = ScopeType.INHERIT,
            paramLabel = "cpu|meta|cuda[:N]",
            description = "The default device (cpu).")
    private @Nullable String device;

    @Option(
            names = "--memory-limit",
            scope = ScopeType.INHERIT,
            paramLabel = "SIZE",
            description = "Cap reserved memory, such as 2GiB.")
    private @Nullable String memoryLimit;

    @Option(
            names = "--allocator",
            scope = ScopeType.INHERIT,
            paramLabel = "NAME",
            description = "default, pytorch, arrayfire or none.")
    private @Nullable String allocator;

    @Option(
            names = "--class-path",
            scope = ScopeType.INHERIT,
            paramLabel = "PATH",
            description = "Jars and folders of classes for cells; DIR/* is every jar in DIR.")
    private List<String> classPath = new ArrayList<>();

    /** The start script takes these out, so one that arrives here is not a JVM flag. */
    @Option(
            names = "-J",
            scope = ScopeType.INHERIT,
            paramLabel = "<jvm flag>",
            description = "Pass a flag to the JVM, such as -J-Xmx8g.")
    private @Nullable String jvmFlag;

    String device() {
        return requireNonNullElse(device, "cpu");
    }

    /** Throws an {@link IllegalArgumentException} that names a flag if one is wrong. */
    Session open(Frontend frontend) {
        if (jvmFlag != null) {
            throw new IllegalArgumentException("write a JVM flag directly after -J, such as -J-Xmx8g");
        }
        use("--device", device, name -> Tensors.setDefaultDevice(Device.of(name)));
        List<Path> libraries = libraries();
        Session session = TensorSession.open(frontend);
        SlashCommands.all().forEach(session::add);
        session.addToClassPath(libraries);
        use("--allocator", allocator, name -> Settings.ALLOCATOR.set(session, name));
        use("--memory-limit", memoryLimit, size -> Settings.LIMIT.set(session, size));
        return session;
    }

    /** The same flags, for a command that runs in another folder. */
    List<String> asArguments() {
        List<String> arguments = new ArrayList<>();
        use("--device", device, value -> arguments.add("--device=" + value));
        use("--memory-limit", memoryLimit, value -> arguments.add("--memory-limit=" + value));
        use("--allocator", allocator, value -> arguments.add("--allocator=" + value));
        libraries().forEach(entry -> arguments.add("--class-path=" + entry));
        System.getenv()
                .getOrDefault("TENSOR_REPL_JVM_FLAGS", "")
                .lines()
                .filter(flag -> !flag.isEmpty())
                .forEach(flag -> arguments.add("-J" + flag));
        return arguments;
    }

    /** As {@code java} reads a class path, except that a missing entry is an error. */
    private List<Path> libraries() {
        List<Path> libraries = new ArrayList<>();
        for (String entry : String.join(File.pathSeparator, classPath).split(File.pathSeparator)) {
            boolean allJars = entry.equals("*") || entry.endsWith("/*");
            try {
                Path path = UserFiles.path(allJars ? entry.substring(0, entry.length() - 1) : entry)
                        .toRealPath();
                if (!entry.isEmpty()) {
                    libraries.addAll(
                            allJars
                                    ? UserFiles.list(path).stream()
                                            .filter(UserFiles::isJar)
                                            .toList()
                                    : List.of(path));
                }
            } catch (IOException e) {
                throw CellFailure.ofFile("add to the class path", entry, e);
            }
        }
        return libraries;
    }

    private static void use(String flag, @Nullable String value, Consumer<String> action) {
        try {
            Optional.ofNullable(value).ifPresent(action);
        } catch (IllegalArgumentException e) {
            throw new IllegalArgumentException(flag + ": " + e.getMessage(), e);
        }
    }
}
