package dev.tensorrepl.launcher.jvms;

import static dev.tensorrepl.common.Bytes.MIB;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import dev.tensorrepl.launcher.support.Repl;
import dev.tensorrepl.launcher.support.Screen;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

class OtherJvmsTest {
    @RegisterExtension
    static final Repl repl = Repl.shared();

    @TempDir
    Path folder;

    @Test
    void aSessionGoesOnAskingAboutARunningJvm() throws Exception {
        try (Service shop = Service.shop(25, "-XX:+UseSerialGC")) {
            String pid = " --pid "
                    + shop.ask("carts 20000", "buffers 10", "tokens 2").pid();
            assertThat(Screen.fitting(repl.run("%why" + pid)))
                    .contains("Shop.buffers[0..9]  10 direct buffers", "Shop.tokens[*]")
                    .doesNotContain("secret");
            assertThat(repl.run("%why" + pid + " Shop.carts"))
                    .contains("Shop.carts reaches ", "HashMap of 20,000")
                    .doesNotContain("buffers");
            assertThat(repl.fail("%why" + pid + " Shop.cars")).contains("nothing is held at Shop.cars", "Shop.buffers");
            assertThat(repl.run("%whos" + pid)).containsPattern("Shop.buffers +10.0 MiB +10.0 MiB of direct buffers");
            assertThat(repl.run("%mem_summary" + pid))
                    .contains("Resident memory (RSS)", "direct buffers", "references of 4 bytes");

            assertThat(repl.fail("%mem_diff" + pid)).contains("run %mem_mark" + pid);
            repl.run("%mem_mark" + pid);
            shop.ask("buffers 5");
            assertThat(new Answer(repl.json("%mem_diff" + pid))
                            .rise("direct_buffer", "Shop.buffers[0..14]")
                            .get("bytes")
                            .getAsLong())
                    .isEqualTo(5 * MIB);

            // The first collection moves the live objects to pages that were not resident.
            shop.jcmd("GC.run");
            long before = shop.ask("dropped 60").rss();
            assertThat(repl.run("%gc" + pid + "  // frees 60.0 MiB")).contains("returned");
            assertThat(before - shop.rss()).isGreaterThan(50 * MIB);
            assertThat(repl.fail("%mem_map" + pid)).contains("neither --pid nor a heap dump");
        }
    }

    @Test
    void pastTheLongestPauseItGivesWhatNeedsNoDump() throws Exception {
        try (Service shop = Service.shop(25)) {
            String why = "%why --pid " + shop.ask("carts 300000").pid() + " --max-pause ";
            assertThat(repl.run(why + "1ms"))
                    .contains("resident (RSS)", "Java heap", "allow that with --max-pause")
                    .doesNotContain("Shop.carts");
            assertThat(repl.run(why + "300ms"))
                    .contains("long[]", "allow that with --max-pause")
                    .doesNotContain("Shop.carts");
            assertThat(repl.fail(why + "soon")).contains("--max-pause needs a time");
        }
    }

    @Test
    void aProcessThatCannotTakeTheSignalGetsNone() throws Exception {
        Process other = new ProcessBuilder("env", "--default-signal=QUIT", "cat").start();
        try (Service deaf = Service.shop(25, "-XX:+DisableAttachMechanism", "-XX:-UsePerfData");
                Service shop = Service.shop(25, "-Dpassword=secret")) {
            assertThat(Answer.refusal("--pid", "" + other.pid()))
                    .contains("it is no HotSpot JVM", shop.pid() + " (Shop)")
                    .doesNotContain("secret", " " + deaf.pid() + " (");
            assertThat(repl.fail("%why --pid " + deaf.pid())).contains("DisableAttachMechanism");
            assertThat(repl.fail("%why --pid")).contains("needs a process id", shop.pid() + " (Shop)");
            assertThat(repl.fail("%why --pid 99999999")).contains("there is no such process", shop.pid() + " (Shop)");
            assertThat(repl.fail("%why --pid " + ProcessHandle.current().pid())).contains("this very process");
            signal("STOP", shop);
            assertThat(repl.fail("%why --pid " + shop.pid())).contains("it is stopped");
            signal("CONT", shop);
            shop.ask("carts 1");
            deaf.ask("carts 1");
            assertThat(other.isAlive()).isTrue();
        } finally {
            other.destroy();
        }
    }

    @Test
    void twoDumpsGiveWhatGrewHoweverTheyArePackedOrNamed() throws Exception {
        Path old = folder.resolve("old dump");
        Path recent = folder.resolve("new.hprof");
        try (Service shop = Service.shop(25)) {
            shop.ask("catalog 200", "tokens 1", "deflaters 20").jcmd("GC.heap_dump -gz=1 \"" + old + "\"");
            shop.ask("tokens 2").jcmd("GC.heap_dump " + recent);
        }
        Answer answer = Answer.of(old.toString(), recent.toString());
        assertThat(answer.process().get("rss").isJsonNull()).isTrue();
        assertThat(answer.json().getAsJsonArray("growth")).hasSize(1);
        assertThat(answer.rise("java_heap", "Shop.tokens[*]").get("bytes").getAsLong())
                .isCloseTo(8 * MIB, withinPercentage(1));
        assertThat(answer.entry("native", "Shop.deflaters[0..19]").get("remark").getAsString())
                .isEqualTo("20 x Deflater, an estimate");
        assertThat(repl.run("%mem_diff --from \"" + old + "\" " + recent))
                .contains("+8.0 MiB  Shop.tokens[*]")
                .doesNotContain("catalog");
        assertThat(repl.run("%why --from \"" + old + "\" Shop.catalog")).contains("Shop.catalog reaches 12.5 MiB");

        // Reading the file in one piece would leave this thread an I/O buffer, which other tests' reports would show.
        Path twice = folder.resolve("twice");
        try (var out = Files.newOutputStream(twice)) {
            Files.copy(recent, out);
            Files.copy(recent, out);
        }
        assertThat(repl.run("%why --from " + twice)).contains("Shop.catalog", "The file has 2 dumps");
        try (var file = Files.newByteChannel(recent, StandardOpenOption.WRITE)) {
            file.truncate(file.size() / 2);
        }
        assertThat(repl.fail("%why --from " + recent)).contains("it is cut short");
        assertThat(repl.fail("%why --from " + Files.writeString(recent, "a log")))
                .contains("not a heap dump");
    }

    @Test
    void aDumpOfAFailureLeadsWithTheThreadAndItsVariable() throws Exception {
        Path dump = folder.resolve("failed.hprof");
        Path page = folder.resolve("page.html");
        try (Service shop = Service.shop(
                25,
                "-Xmx48m",
                "-XX:+HeapDumpOnOutOfMemoryError",
                "-XX:HeapDumpPath=" + dump,
                "-XX:+ExitOnOutOfMemoryError")) {
            shop.process
                    .outputWriter(UTF_8)
                    .append("thread <b>\033[31mloader 100\n")
                    .flush();
            shop.process.waitFor();
        }
        String thread = "thread \"<b>\\u001b[31mloader\"";
        assertThat(Screen.fitting(Answer.text(dump.toString(), "--html", page.toString()))
                        .lines()
                        .limit(6)
                        .collect(joining(" ")))
                .containsSubsequence(
                        "Out of memory in " + thread + ", at Shop.keepLocally(Shop.java:" + Service.lineOf("overflows"),
                        thread + " -> ArrayList");
        assertThat(Files.readString(page))
                .contains("&lt;b&gt;", "a local variable in Shop.keepLocally")
                .doesNotContain("\033", "\"<b>");
    }

    private static void signal(String name, Service service) throws Exception {
        assertThat(new ProcessBuilder("sh", "-c", "kill -" + name + " " + service.pid())
                        .start()
                        .waitFor())
                .isZero();
    }
}
