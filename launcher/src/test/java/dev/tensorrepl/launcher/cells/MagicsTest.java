package dev.tensorrepl.launcher.cells;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.launcher.support.Repl;
import dev.tensorrepl.tensor.DeviceMemory;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class MagicsTest {
    @RegisterExtension
    final Repl repl = new Repl();

    @Test
    void memInfoShowsLocksAndHolders() {
        repl.run("var a = empty(1024, 512); var b = a.t(); empty(UINT8, 3 << 20).lock(); empty(UINT8, 5 << 20);");
        assertThat(repl.run("%mem_info")
                        .replaceAll("0x\\p{XDigit}+", "P")
                        .replaceAll(" +", " ")
                        .replaceAll("-+", "-"))
                .isEqualTo("""
                -
                | POINTER | SIZE | AF LOCK | USER LOCK | HELD BY | TENSOR |
                -
                | P | 2 MB | Yes | No | a, b | FLOAT32[1024, 512], FLOAT32[512, 1024] |
                | P | 3 MB | No | Yes | lock in cell 3 | |
                | P | 5 MB | No | No | | |
                -
                cpu: 10.0 MiB reserved = 5.0 MiB allocated + 5.0 MiB reusable""");
    }

    @Test
    void memInfoGroupsManyRowsUnlessAskedForAll() {
        repl.run("var ts = Stream.generate(() -> ones(256)).limit(128).toList();");
        assertThat(repl.run("%mem_info"))
                .containsPattern("128 buffers \\| +128 KB \\| +Yes \\| +No \\| ts\\[0..127] \\| FLOAT32\\[256]")
                .hasLineCount(7);
        assertThat(repl.run("%mem_info --all")).contains("ts[37] ").hasLineCount(128 + 5);
        assertThat(repl.json("%mem_info --device cpu").getAsJsonArray("blocks")).hasSize(128);
    }

    @Test
    void delSaysWhatItFreedOrWhoStillHoldsIt() {
        repl.run("var a = empty(1 << 20); var list = List.of(a);");
        assertThat(repl.run("%del a"))
                .isEqualTo("Deleted a. Nothing was freed; it is still held:\n4.0 MiB  list[0]  FLOAT32[1048576]");
        assertThat(repl.fail("%del list lisst")).isEqualTo("%del: nothing is called lisst; did you mean list?");
        assertThat(repl.run("%del list"))
                .isEqualTo("Deleted list. Freed 4.0 MiB for reuse; %gc returns it to the system.");
    }

    @Test
    void gcSaysWhatItReturnedAndWhoHoldsTheRest() {
        repl.run("var a = empty(1 << 20); empty(1 << 21);");
        assertThat(repl.run("%gc")).isEqualTo("""
                Returned 8.0 MiB to the system. cpu: 4.0 MiB reserved = 4.0 MiB allocated + 0 B reusable
                4.0 MiB  a  FLOAT32[1048576]""");
    }

    @Test
    void whosTellsWhatAVariableAloneKeepsAlive() {
        repl.run("int n = 1; var a = empty(1 << 20); var both = List.of(a, empty(1 << 19));");
        assertThat(repl.run("%whos")).isEqualTo("""
                VARIABLE  TYPE          SHAPE      DTYPE    DEVICE  KEEPS ALIVE   SHARES
                both      List<Tensor>                                  2.0 MiB  4.0 MiB
                a         Tensor        [1048576]  FLOAT32  cpu             0 B  4.0 MiB
                n         int                                               0 B""");
    }

    @Test
    void theAllocatorSwitchesOnlyWhileNothingIsAllocated() {
        repl.run("var a = ones(1);");
        assertThat(repl.fail("%config allocator=pytorch"))
                .isEqualTo("%config: cannot switch the allocator of cpu while 64 B is allocated");
        repl.run("%del a\n%config allocator = pytorch\nvar a = ones(1);");
        assertThat(DeviceMemory.memoryAllocated()).isEqualTo(512);
        assertThat(DeviceMemory.memoryReserved()).isEqualTo(2 * Bytes.MIB);
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            quoteCharacter = '`',
            value = {
                "%mem_inof | there is no %mem_inof; did you mean %mem_info?",
                "%%gc | there is no %%gc; did you mean %gc?",
                "%xyzzy | there is no %xyzzy; try %help",
                "%gc --jsn | %gc: there is no flag --jsn; did you mean --json?",
                "%whos --device tpu | %whos: there is no device 'tpu'; write cpu, meta, cuda or cuda:N",
                "%config limt=1G | %config: there is no setting 'limt'; did you mean limit?",
                "%config limit=lots | %config: 'lots' is not a size; write one like 512MiB or 2GiB",
                "%config threads=0 | %config: threads must be a whole number from 1 on, not '0'",
                "%timeit | %timeit: needs code to run",
                "%mem_diff | %mem_diff: there is no mark; run %mem_mark first",
                "%why 0x10 | %why: 0x10 is not in memory that cpu has reserved",
                "%load no-such.jsh | cannot read no-such.jsh: there is no such file or folder",
                "%mem_snapshot a.txt | %mem_snapshot: cannot tell the format of a.txt; end it in .pickle, .json or .html"
            })
    void aWrongMagicGetsOneClearMessage(String cell, String message) {
        assertThat(repl.fail(cell)).isEqualTo(message);
    }

    @Test
    void timeRunsItsCodeOnceAndTimeitAsOftenAsTold() {
        assertThat(repl.run("%time int n = 0;\n%%time\nn++;\nn++\n\n"))
                .matches("Wall time: [\\d.]+ .?s\n1\nWall time: [\\d.]+ .?s");
        assertThat(repl.run("%timeit -n 10 -r 3 n++")).endsWith("per loop (mean ± std. dev. of 3 runs, 10 loops each)");
        assertThat(repl.run("%timeit -r2 -n4 if (n > 0) n += 100;\nn")).endsWith("832");
    }

    @Test
    void whatSaveWritesLoadReadsBack(@TempDir Path folder) {
        String file = "\"" + folder.resolve("my cells.jsh") + "\"";
        repl.run("int twice(int n) {\n    return 2 * n;\n}\nint a = twice(4);\nint gone;\n/drop gone");
        repl.fail("int b = nope;");
        repl.run("/save " + file + "\n/reset\n%load " + file);
        assertThat(repl.run("/vars\n/methods")).isEqualTo("int a = 8\nint twice(int)");
    }

    @Test
    void aResetIsNotSavedAndALoadedFileIsOnTheTimeline(@TempDir Path folder) throws IOException {
        Path file = folder.resolve("a.jsh");
        repl.run("int old;\n%reset\nvar a = ones(1024);\n/save " + file);
        assertThat(Files.readString(file)).isEqualTo("var a = ones(1024);\n");
        assertThat(repl.run("%load " + file + "\n%mem_timeline")).contains("peak");
    }

    @Test
    void aFlagInsideAStringIsText() {
        assertThat(repl.run("%memit println(\"a --json b\");")).startsWith("a --json b\n");
    }

    @Test
    void loadNamesTheFileAndLineOfAFailureAndRefusesToLoop(@TempDir Path folder) throws IOException {
        Path file = Files.writeString(folder.resolve("a.jsh"), "int a = 1;\n\nzeros(-1);\nint b = 2;\n");
        assertThat(repl.fail("%load " + file)).startsWith(file + ":3: IllegalArgumentException: zeros:");
        assertThat(repl.session().names()).containsExactly("a");
        Files.writeString(file, "%load " + file);
        assertThat(repl.fail("%load " + file)).contains("does a file load itself?");
    }

    @Test
    void helpCoversEveryMagic() {
        String help = repl.run("%help");
        repl.session().magics().forEach((name, magic) -> {
            assertThat(help).contains(name + " ");
            assertThat(repl.run("%help " + name)).startsWith(magic.usage().synopsis());
        });
    }

    @Test
    void aSavedScriptNamesTheResultsThatItUses(@TempDir Path folder) throws IOException {
        Path file = folder.resolve("a.jsh");
        repl.type("oops\n10 // ten\n20\nvar result2 = $2 + \"$2\";");
        assertThat(repl.run("/save " + file)).isEqualTo("Saved 3 cells to " + file);
        assertThat(Files.readString(file)).endsWith("\n20\nvar result2 = result2_ + \"$2\";\n");
        assertThat(repl.run("%reset\n%load " + file + "\nresult2")).endsWith("\n\"10$2\"");

        repl.run("%time 5");
        String result = "$" + repl.session().cellNumber();
        assertThat(repl.run("int five = " + result + ";\n/save " + file)).contains("It uses " + result + ",");
    }

    @Test
    void whosAndGcAgreeOnASmallTensor() {
        repl.run("var a = ones(200);");
        assertThat(repl.run("%whos")).contains("832 B").doesNotContain("800 B");
        assertThat(repl.run("%gc")).contains("832 B").doesNotContain("800 B");
    }

    @Test
    void aLimitIsTheOneCauseAndTheAdvicePromisesOneRequest() {
        repl.run("%config limit=8MiB\nvar a = ones(1 << 20);");
        assertThat(repl.fail("ones(1 << 21)"))
                .contains("The limit refused this, not the device.", "fits this one request")
                .doesNotContain("would not fit");
    }

    @Test
    void theLimitsCanBeSetBack() {
        String before = repl.run("%config limit cache_limit");
        assertThat(repl.run("%config limit=100MiB cache_limit=0")).isNotEqualTo(before);
        assertThat(repl.run("%config limit=default cache_limit=default")).isEqualTo(before);
    }
}
