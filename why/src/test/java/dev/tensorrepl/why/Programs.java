package dev.tensorrepl.why;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/** Runs programs in JVMs of their own, whose memory is therefore all theirs. */
final class Programs {
    static final String FLAG = "--add-opens=java.base/java.lang=ALL-UNNAMED";

    private Programs() {}

    /** Returns all that the program prints, on both streams. */
    static String run(Class<?> main, List<String> flags, String... arguments) throws IOException {
        List<String> command =
                new ArrayList<>(List.of(ProcessHandle.current().info().command().orElseThrow()));
        command.addAll(flags);
        command.addAll(List.of("-cp", System.getProperty("java.class.path"), main.getName()));
        command.addAll(List.of(arguments));
        return new String(
                new ProcessBuilder(command)
                        .redirectErrorStream(true)
                        .start()
                        .getInputStream()
                        .readAllBytes(),
                UTF_8);
    }
}
