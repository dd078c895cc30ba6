package dev.tensorrepl.launcher;

import dev.tensorrepl.kernel.JupyterKernel;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

/** The {@code kernel} command, which installed kernelspecs run. */
@Command(name = "kernel", description = "Serve a Jupyter connection. Jupyter runs this.", abbreviateSynopsis = true)
final class RunKernel {
    @Parameters(paramLabel = "CONNECTION_FILE")
    private String connectionFile = "";

    void run(SessionFlags flags) {
        new JupyterKernel(connectionFile, Main.version(), flags::open).serve();
    }
}
