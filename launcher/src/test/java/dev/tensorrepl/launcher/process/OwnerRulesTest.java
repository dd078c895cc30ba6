package dev.tensorrepl.launcher.process;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import dev.tensorrepl.launcher.support.Repl;
import dev.tensorrepl.launcher.support.Screen;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** The general rules for owners, on classes that no library has. */
class OwnerRulesTest {
    private static final String MALLOC = """
            import java.lang.foreign.*;
            Object call(String name, FunctionDescriptor type, Object... arguments) {
                try { return Linker.nativeLinker().downcallHandle(Linker.nativeLinker().defaultLookup().findOrThrow(name), type).invokeWithArguments(arguments); }
                catch (Throwable e) { throw new IllegalStateException(e); }
            }
            long malloc(long size) { long p = (long) call("malloc", FunctionDescriptor.of(ValueLayout.JAVA_LONG, ValueLayout.JAVA_LONG), size); at(p, size).fill((byte) 0); return p; }
            void release(long p) { call("free", FunctionDescriptor.ofVoid(ValueLayout.JAVA_LONG), p); }
            MemorySegment at(long p, long size) { return MemorySegment.ofAddress(p).reinterpret(size); }
            int calls = 0;
            class Image {
                long handle = malloc(64); boolean disposed; int[] shape = {512, 1024};
                Image() { at(handle, 64).set(ValueLayout.JAVA_LONG, 24, malloc(2 << 20) + 64); }
                public void dispose() { calls++; disposed = true; release(at(handle, 64).get(ValueLayout.JAVA_LONG, 24) - 64); release(handle); }
            }
            """;

    @RegisterExtension
    final Repl repl = new Repl();

    @Test
    void anOwnerIsMeasuredThroughItsPointersAndNoneOfItsCodeRuns() {
        repl.run(MALLOC + "var images = new ArrayList<Image>(); for (int i = 0; i < 8; i++) images.add(new Image());");
        assertThat(Screen.fitting(repl.run("%why images")))
                .contains(
                        "16.0 MiB  images[0..7]  8 x Image [512, 1024], an estimate",
                        "images.forEach(t -> t.dispose());  // frees 16.0 MiB");
        assertThat(repl.run("calls")).isEqualTo("0");

        repl.run("images.forEach(t -> t.dispose());");
        assertThat(repl.run("%why images")).doesNotContain("native memory");
    }

    @Test
    void aClosedFlagOrANumberThatIsNoPointerMakesNoOwner() {
        repl.run(MALLOC + """
                class Timer implements AutoCloseable { long start = System.nanoTime() & -16, now = System.currentTimeMillis() & -16; byte[] log = new byte[2 << 20]; public void close() {} }
                var timer = new Timer(); var image = new Image(); image.disposed = true;""");
        assertThat(repl.run("%why timer")).contains("timer.log").doesNotContain("native memory");
        assertThat(repl.run("%why image")).doesNotContain("native memory");
        repl.run("image.dispose();");
    }

    @Test
    void anOpenOwnerThatCannotBeMeasuredIsNotSaidToHoldNothing() {
        repl.run("""
                class Pooled implements AutoCloseable { long address; public void close() { address = 0; } }
                var pool = zeros(1 << 20); var pooled = new Pooled(); pooled.address = pool.pointer() + (1 << 20);""");
        assertThat(repl.run("%why pooled")).contains("pooled reaches native memory of unknown size", "pooled.close();");
        assertThat(repl.run("%whos")).containsPattern("pooled .*native memory of unknown size");
        assertThat(repl.run("%del pooled")).contains("left unclosed: native memory of unknown size");
    }

    @Test
    void aFixInALambdaDealsWithACheckedException() {
        repl.run("""
                var streams = new ArrayList<java.util.zip.GZIPOutputStream>(); var noise = new byte[100_000]; new Random(1).nextBytes(noise);
                for (int i = 0; i < 20; i++) { streams.add(new java.util.zip.GZIPOutputStream(OutputStream.nullOutputStream())); streams.getLast().write(noise); }""");
        JsonObject entry = Reports.entries(repl.json("%why streams")).getFirst();
        assertThat(entry.get("remark").getAsString()).startsWith("20 x GZIPOutputStream");
        repl.run(Reports.texts(entry.getAsJsonObject("fix"), "commands").getFirst() + ";");
        assertThat(repl.run("%why streams")).doesNotContain("native memory");
    }
}
