package dev.tensorrepl.session.source;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class UserFilesTest {
    @TempDir
    Path folder;

    @Test
    void aWriteThatFailsLeavesTheOldFileWholeAndNoOther() throws IOException {
        Path file = Files.writeString(folder.resolve("old.json"), "old");
        assertThatThrownBy(() -> UserFiles.write(file.toString(), out -> {
                    out.write(new byte[3 << 20]);
                    throw new IOException("No space left on device");
                }))
                .hasMessage("cannot write " + file + ": No space left on device");
        assertThat(file).hasContent("old");
        assertThat(folder.toFile().list()).containsExactly("old.json");
    }

    @Test
    void aWriteOntoADanglingLinkMakesItsTarget() throws IOException {
        Path link = Files.createSymbolicLink(folder.resolve("link"), Path.of("real"));
        UserFiles.write(link.toString(), out -> out.write('x'));
        assertThat(link).isSymbolicLink();
        assertThat(folder.resolve("real")).hasContent("x");
    }

    @Test
    void aWriteGoesThroughALinkAndKeepsPermissions() throws IOException {
        Path file = Files.writeString(folder.resolve("real"), "old");
        Files.setPosixFilePermissions(file, PosixFilePermissions.fromString("rw-------"));
        UserFiles.write(Files.createSymbolicLink(folder.resolve("link"), file).toString(), out -> out.write('x'));
        assertThat(file).hasContent("x");
        assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(file)))
                .isEqualTo("rw-------");
    }
}
