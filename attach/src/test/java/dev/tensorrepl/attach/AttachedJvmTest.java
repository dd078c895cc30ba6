package dev.tensorrepl.attach;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tensorrepl.holders.dump.Progress;
import java.io.IOException;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;

class AttachedJvmTest {
    static final class Program {
        public static void main(String[] arguments) throws IOException {
            System.out.println("ready");
            System.exit(System.in.read());
        }
    }

    @Test
    void aLongAnswerArrivesWhole() throws IOException {
        String java = Path.of(System.getProperty("java.home"), "bin", "java").toString();
        String value = "x".repeat(100_000);
        Process program = new ProcessBuilder(
                        java, "-Dlong=" + value, "-cp", "target/test-classes", Program.class.getName())
                .start();
        try {
            assertThat(program.inputReader().readLine()).isEqualTo("ready");
            try (AttachedJvm jvm = new AttachedJvm(program.pid(), Progress.NONE)) {
                assertThat(jvm.askIfKnown("VM.system_properties").lines()).contains("long=" + value);
                assertThat(jvm.askIfKnown("GC.class_histogram").lines().toList().getLast())
                        .startsWith("Total");
            }
        } finally {
            program.destroy();
        }
    }
}
