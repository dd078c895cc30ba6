package dev.tensorrepl.common;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class AtomicFileTest {
    @TempDir
    Path folder;

    @Test
    void aFileKeepsItsOwnerGroupAndPermissions() throws IOException {
        Path file = Files.writeString(folder.resolve("theirs"), "old");
        assumeTrue(Files.getAttribute(file, "unix:uid").equals(0), "only root can give a file away");
        Files.setAttribute(file, "unix:uid", 1234);
        Files.setAttribute(file, "unix:gid", 5678);
        Files.setPosixFilePermissions(file, PosixFilePermissions.fromString("rw-rw----"));
        var before = Files.readAttributes(file, "unix:uid,gid,mode");
        AtomicFile.write(file, out -> out.write('x'));
        assertThat(file).hasContent("x");
        assertThat(Files.readAttributes(file, "unix:uid,gid,mode")).isEqualTo(before);
        assertThat(folder.toFile().list()).containsExactly("theirs");
    }

    @Test
    void aFolderAndALoopOfLinksAreRefused() throws IOException {
        Path loop = Files.createSymbolicLink(folder.resolve("loop"), Path.of("loop"));
        assertThatThrownBy(() -> AtomicFile.write(loop, out -> out.write('x'))).hasMessageContaining("a loop of");
        assertThatThrownBy(() -> AtomicFile.write(folder, out -> out.write('x')))
                .hasMessageContaining("it is a folder");
        assertThat(folder.toFile().list()).containsExactly("loop");
    }

    @Test
    void aCacheReplacesALinkEvenOnAnInterruptedThread() throws IOException {
        Path other = Files.writeString(folder.resolve("other"), "old");
        Path cached = Files.createSymbolicLink(folder.resolve("cached"), other);
        Thread.currentThread().interrupt();
        try {
            AtomicFile.replace(cached, out -> out.write('x'));
        } finally {
            assertThat(Thread.interrupted()).isTrue();
        }
        assertThat(cached).hasContent("x");
        assertThat(other).hasContent("old");
    }
}
