package dev.tensorrepl.launcher.jvms;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.tensorrepl.launcher.support.Command;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import javax.tools.ToolProvider;

/** A program from {@code services} in a JVM of its own. */
final class Service implements AutoCloseable {
    private static final Path CLASSES = Path.of("target/services").toAbsolutePath();

    final Process process;
    private final Path home;

    private Service(Path home, List<String> command) throws IOException {
        this.home = home;
        this.process = new ProcessBuilder(command)
                .redirectError(ProcessBuilder.Redirect.DISCARD)
                .start();
    }

    /** Starts the shop on one version of Java, which is installed if need be. */
    static Service shop(int version, String... flags) throws Exception {
        return shop(List.of(), version, flags);
    }

    static Service shop(List<String> wrapper, int version, String... flags) throws Exception {
        Path home = home(version);
        String classes = compile("Shop", "--release", "8", "-Xlint:-options");
        Service shop = new Service(
                home,
                Stream.of(wrapper, List.of(home + "/bin/java"), List.of(flags), List.of("-cp", classes, "Shop"))
                        .flatMap(List::stream)
                        .toList());
        assertThat(shop.nextLine()).isEqualTo("ok");
        return shop;
    }

    static Service tomcat(Path folder) throws Exception {
        String jars = Stream.of(System.getProperty("java.class.path").split(":"))
                .filter(jar -> jar.contains("/tomcat-"))
                .collect(joining(":"));
        return new Service(
                home(25),
                List.of(
                        home(25) + "/bin/java",
                        "-cp",
                        compile("Site", "-cp", jars) + ":" + jars,
                        "Site",
                        folder.toString()));
    }

    /** Returns the number of the line of the shop that ends with a comment. */
    static int lineOf(String comment) throws IOException {
        List<String> lines = Files.readAllLines(Path.of("src/test/resources/services/Shop.java"));
        return 1
                + IntStream.range(0, lines.size())
                        .filter(i -> lines.get(i).endsWith("// " + comment))
                        .findFirst()
                        .orElseThrow();
    }

    /** Has the shop do some things. It prints nothing else, as it would if a signal made it list its threads. */
    Service ask(String... requests) throws IOException {
        for (String request : requests) {
            process.outputWriter(UTF_8).append(request).append('\n').flush();
            assertThat(nextLine()).isEqualTo("ok");
        }
        return this;
    }

    String nextLine() throws IOException {
        return process.inputReader(UTF_8).readLine();
    }

    /** A wrapper may run the JVM as its child. */
    String pid() {
        return Long.toString(
                process.children().findFirst().orElse(process.toHandle()).pid());
    }

    String jcmd(String command) throws Exception {
        return Command.run(new ProcessBuilder(home + "/bin/jcmd", pid(), command), "")
                .out();
    }

    long rss() throws IOException {
        return Files.readAllLines(Path.of("/proc", pid(), "status")).stream()
                .filter(line -> line.startsWith("VmRSS:"))
                .mapToLong(line -> Long.parseLong(line.replaceAll("\\D", "")) << 10)
                .sum();
    }

    @Override
    public void close() {
        process.descendants().forEach(ProcessHandle::destroyForcibly);
        process.destroyForcibly().onExit().join();
    }

    private static Path home(int version) throws Exception {
        if (version == 25) {
            return Path.of(System.getProperty("java.home"));
        }
        Command found = Command.run(
                new ProcessBuilder(
                                "flock",
                                "scripts/other-jdk.sh",
                                "bash",
                                "-c",
                                ". scripts/other-jdk.sh && find_other_jdk " + version)
                        .directory(Command.ROOT.toFile()),
                "");
        assumeTrue(
                found.status() == 0 || "true".equals(System.getenv("CI")),
                "Java " + version + " could not be installed");
        assertThat(found.status()).as(found.err()).isZero();
        return Path.of(found.out().strip());
    }

    /** Each JVM of the tests compiles to a folder of its own, since they run side by side. */
    private static synchronized String compile(String name, String... options) {
        Path folder = CLASSES.resolve(name + ProcessHandle.current().pid());
        if (!Files.exists(folder)) {
            String[] arguments = Stream.concat(
                            Stream.of(options),
                            Stream.of(
                                    "-proc:none",
                                    "-d",
                                    folder.toString(),
                                    "src/test/resources/services/" + name + ".java"))
                    .toArray(String[]::new);
            assertThat(ToolProvider.getSystemJavaCompiler().run(null, null, null, arguments))
                    .isZero();
        }
        return folder.toString();
    }
}
