package dev.tensorrepl.launcher;

import static java.util.Objects.requireNonNullElse;

import dev.tensorrepl.kernel.KernelSpec;
import dev.tensorrepl.repl.Console;
import dev.tensorrepl.session.source.CellFailure;
import dev.tensorrepl.session.source.UserFiles;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** The {@code install-kernel} command. */
@Command(
        name = "install-kernel",
        description = "Make tensor-repl a Jupyter kernel, which starts with the flags given here.",
        sortOptions = false,
        abbreviateSynopsis = true,
        usageHelpWidth = 100)
final class InstallKernel {
    @Option(names = "--user", description = "For this user. The default.")
    private boolean user;

    @Option(names = "--sys-prefix", description = "Into the active conda or virtual environment.")
    private boolean sysPrefix;

    @Option(names = "--prefix", paramLabel = "DIR", description = "Into DIR/share/jupyter.")
    private @Nullable String prefix;

    @Option(names = "--name", paramLabel = "NAME", description = "The kernel's name (tensor-repl).")
    private String name = "tensor-repl";

    @Option(names = "--display-name", paramLabel = "TEXT", description = "What Jupyter's menus call it.")
    private @Nullable String displayName;

    /** Returns the exit status. */
    int run(SessionFlags flags) throws IOException {
        if (Stream.of(user, sysPrefix, prefix != null).filter(given -> given).count() > 1) {
            throw new IllegalArgumentException("give only one of --user, --sys-prefix and --prefix");
        }
        String script = System.getenv("TENSOR_REPL_COMMAND");
        if (script == null) {
            throw new IllegalArgumentException("run install-kernel through the tensor-repl script");
        }
        // A wrong flag is easier to understand here than as a kernel that dies.
        flags.open(new Console(System.out, System.err, false)).close();
        List<String> command = new ArrayList<>(List.of(script, "kernel", "{connection_file}"));
        command.addAll(flags.asArguments());
        KernelSpec spec = new KernelSpec(
                name,
                requireNonNullElse(displayName, "Java (" + name + ")"),
                command,
                Map.of("JAVA_HOME", System.getProperty("java.home")));
        Path folder = prefix != null
                ? KernelSpec.folderUnder(UserFiles.path(prefix))
                : sysPrefix ? KernelSpec.folderUnder(KernelSpec.environmentPrefix()) : KernelSpec.userFolder();
        try {
            System.out.println("Installed the kernel " + name + " in " + spec.install(folder));
            return 0;
        } catch (CellFailure e) {
            Main.complain(e);
            return Main.FAILED;
        }
    }
}
