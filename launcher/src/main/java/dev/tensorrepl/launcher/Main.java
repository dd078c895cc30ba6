package dev.tensorrepl.launcher;

import static java.util.Objects.requireNonNullElse;

import dev.tensorrepl.magics.Settings;
import dev.tensorrepl.magics.TensorSession;
import dev.tensorrepl.repl.Console;
import dev.tensorrepl.repl.Prompt;
import dev.tensorrepl.repl.ScriptRunner;
import dev.tensorrepl.repl.SlashCommands;
import dev.tensorrepl.session.CellFailure;
import dev.tensorrepl.session.ExitRequest;
import dev.tensorrepl.session.PlainText;
import dev.tensorrepl.session.ScriptText;
import dev.tensorrepl.session.Session;
import dev.tensorrepl.tensor.Device;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The {@code tensor-repl} command. */
@Command(
        name = "tensor-repl",
        description =
                "A Java REPL with tensors that tells you why memory didn't drop. With no script it starts the prompt.",
        footer = {"", "Exit status: 0, 1 if a cell failed, 2 for wrong usage."},
        sortOptions = false,
        abbreviateSynopsis = true,
        usageHelpWidth = 100)
public final class Main {
    private static final int FAILED = 1;
    private static final int WRONG_USAGE = 2;

    @Parameters(
            arity = "0..1",
            paramLabel = "FILE.jsh",
            description = "Run this script and exit; - is stdin, as is a pipe.")
    private @Nullable String file;

    @Option(names = "-e", paramLabel = "CODE", description = "Run this code and exit. May be repeated.")
    private List<String> code = new ArrayList<>();

    @Option(names = "--keep-going", description = "Go on after a failed cell.")
    private boolean keepGoing;

    @Option(names = "--device", paramLabel = "cpu|cuda[:N]", description = "The default device (cpu).")
    private String device = "cpu";

    @Option(names = "--memory-limit", paramLabel = "SIZE", description = "Cap reserved memory, such as 2GiB.")
    private @Nullable String memoryLimit;

    @Option(names = "--allocator", paramLabel = "NAME", description = "default, pytorch, arrayfire or none.")
    private @Nullable String allocator;

    @Option(
            names = "--class-path",
            paramLabel = "PATH",
            description = "Jars and folders of classes for cells; DIR/* is every jar in DIR.")
    private List<String> classPath = new ArrayList<>();

    /** The start script takes these out, so one that arrives here is not a JVM flag. */
    @Option(names = "-J", paramLabel = "<jvm flag>", description = "Pass a flag to the JVM, such as -J-Xmx8g.")
    private @Nullable String jvmFlag;

    @Option(
            names = {"-h", "--help"},
            usageHelp = true,
            description = "Show this help.")
    private boolean help;

    @Option(names = "--version", versionHelp = true, description = "Show the version.")
    private boolean version;

    private Main() {}

    public static void main(String[] arguments) {
        int status = new Main().start(arguments);
        System.out.flush();
        System.exit(status);
    }

    private int start(String[] arguments) {
        CommandLine command = new CommandLine(this).setExpandAtFiles(false).setSeparator("=");
        try {
            command.parseArgs(arguments);
            if (help || version) {
                System.out.print(help ? command.getUsageMessage(CommandLine.Help.Ansi.OFF) : title() + "\n");
                return 0;
            }
            return run();
        } catch (CommandLine.ParameterException | IllegalArgumentException | CellFailure e) {
            System.err.println("tensor-repl: " + PlainText.line(String.valueOf(e.getMessage())));
            if (e instanceof CommandLine.ParameterException) {
                System.err.println("tensor-repl --help lists the flags.");
            }
            return WRONG_USAGE;
        } catch (ExitRequest exit) {
            return exit.status();
        } catch (IOException e) {
            System.err.println("tensor-repl: cannot read the input: " + e.getMessage());
            return FAILED;
        }
    }

    private int run() throws IOException {
        if (jvmFlag != null) {
            throw new IllegalArgumentException("write a JVM flag directly after -J, such as -J-Xmx8g");
        } else if (file != null && !code.isEmpty()) {
            throw new IllegalArgumentException("give either a script or -e, not both");
        }
        check("--device", () -> Device.of(device));
        List<Path> libraries = ClassPath.parse(classPath);
        String script = !code.isEmpty()
                ? String.join("\n", code)
                : file == null || file.equals("-") ? null : ScriptText.read(file);
        boolean interactive = file == null && script == null && Console.isTerminal();
        Console console = new Console(System.out, System.err, interactive);
        Session session = open(console, libraries);
        if (interactive) {
            new Prompt(session, console)
                    .run(title() + " on " + device + ". Try:  var a = randn(1000, 1000);  then  %mem_info  or  %why\n"
                            + "Tab completes, %help lists the magics, Ctrl-D leaves.");
            return 0;
        }
        ScriptRunner runner = new ScriptRunner(session, console, keepGoing);
        try {
            if (script == null) {
                runner.run(System.in, "<stdin>");
            } else {
                runner.run(script, requireNonNullElse(file, "<-e>"));
            }
        } catch (ExitRequest exit) {
            if (exit.status() != 0) {
                return exit.status();
            }
        }
        return runner.hasFailed() ? FAILED : 0;
    }

    private Session open(Console console, List<Path> libraries) {
        Session session = TensorSession.open(console);
        SlashCommands.all().forEach(session::add);
        libraries.forEach(session::addToClassPath);
        Optional.ofNullable(allocator)
                .ifPresent(name -> check("--allocator", () -> Settings.ALLOCATOR.set(session, name)));
        Optional.ofNullable(memoryLimit)
                .ifPresent(size -> check("--memory-limit", () -> Settings.LIMIT.set(session, size)));
        return session;
    }

    private static void check(String flag, Runnable use) {
        try {
            use.run();
        } catch (IllegalArgumentException e) {
            throw new IllegalArgumentException(flag + ": " + e.getMessage(), e);
        }
    }

    private static String title() {
        return "tensor-repl " + Main.class.getPackage().getImplementationVersion();
    }
}
