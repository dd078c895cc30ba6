package dev.tensorrepl.holders.live;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tensorrepl.holders.heap.HeapClass;
import dev.tensorrepl.holders.heap.HeapField;
import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import javax.tools.ToolProvider;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A class with a field whose type is an optional dependency that is not there. */
class MissingTypesTest {
    @TempDir
    Path folder;

    private final LiveHeap heap = new LiveHeap();
    private URLClassLoader loader;
    private int service;

    @BeforeEach
    void loadAService() throws Exception {
        compile("static byte[] table = new byte[3]; long calls = 7; byte[] data = new byte[5]; Metrics metrics;");
        loader = new URLClassLoader(new URL[] {folder.toUri().toURL()});
        service = heap.idOf(loader.loadClass("Service").getConstructor().newInstance());
    }

    @AfterEach
    void closeTheLoader() throws IOException {
        loader.close();
    }

    @Test
    void itsOtherFieldsAreRead() {
        HeapClass type = heap.classOf(service);
        assertThat(type.declaredFields()).map(field -> field.name).containsExactly("table", "calls", "data");
        assertThat(heap.length(heap.reference(0, type.declaredFields().getFirst())))
                .isEqualTo(3);
        assertThat(heap.number(service, "calls")).hasValue(7);
        assertThat(heap.length(heap.follow(service, "data"))).isEqualTo(5);
        assertThat(heap.shallowSize(service)).isEqualTo(32);
        assertThat(heap.caveats()).isEmpty();
    }

    @Test
    void aClassFileThatHasChangedIsNotTrusted() throws IOException {
        compile("Object calls; byte[] data; int added; Metrics metrics;");
        assertThat(heap.classOf(service).declaredFields())
                .map(HeapField::toString)
                .containsExactly("Service.data");
        assertThat(heap.caveats()).singleElement().asString().startsWith("What the fields of Service hold is left out");
    }

    @Test
    void withNoClassFileTheReportSaysWhatIsMissing() throws IOException {
        Files.delete(folder.resolve("Service.class"));
        assertThat(heap.classOf(service).declaredFields()).isEmpty();
        assertThat(heap.caveats())
                .containsExactly(
                        "What the fields of Service hold is left out, since the type of one of them cannot be loaded.");
    }

    private void compile(String fields) throws IOException {
        Path source = Files.writeString(
                folder.resolve("Service.java"), "public class Service { " + fields + " } class Metrics {}");
        assertThat(ToolProvider.getSystemJavaCompiler().run(null, null, null, source.toString()))
                .isZero();
        Files.delete(folder.resolve("Metrics.class"));
    }
}
