package dev.tensorrepl.tensor.files;

import static dev.tensorrepl.tensor.files.Fixtures.*;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.management.ThreadMXBean;
import dev.tensorrepl.tensor.Tensor;
import dev.tensorrepl.tensor.TensorFiles;
import dev.tensorrepl.tensor.Tensors;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collection;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.function.BiConsumer;
import java.util.function.Function;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Damages files at random. Each must load correctly or be refused clearly, at no cost in memory either way. */
@Tag("slow")
class FuzzTest {
    private static final int ROUNDS = Integer.getInteger("fuzz.rounds", 1500);
    private static final byte[] DATA = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12};
    private static final String NPY_HEADER = "{'descr': '<i2', 'fortran_order': False, 'shape': (2, 3), }";
    private static final byte[] NPY = npy(1, NPY_HEADER, DATA);
    private static final String SAFETENSORS_HEADER = "{'__metadata__':{'k':'v'},"
            + "'a':{'dtype':'I16','shape':[2,2],'data_offsets':[0,8]},'b':{'dtype':'U8','shape':[4],'data_offsets':[8,12]}}";
    private static final List<String> PIECES = List.of(("0 1 - 999999999 9223372036854775807 99999999999999999999 1e9"
                    + " ( ) [ ] { } , : ' \" \\ null True \0 \33 \377\377\377\177 \377\377\377\377 ; . # \n \t")
            .split(" "));

    @TempDir
    Path folder;

    private final Random random = new Random(20240131);
    private final ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();

    @Test
    void aDamagedNpyLoadsCorrectlyOrIsRefused() throws IOException {
        fuzz(
                "a.npy",
                round -> round % 2 == 0 ? damage(NPY) : npy(1 + round % 3, damage(NPY_HEADER), DATA),
                this::assertHoldsTheLastBytes);
    }

    @Test
    void aDamagedSafetensorsFileLoadsCorrectlyOrIsRefused() throws IOException {
        fuzz(
                "a.safetensors",
                round -> round % 2 == 0
                        ? damage(safetensors(SAFETENSORS_HEADER, DATA))
                        : safetensors(damage(SAFETENSORS_HEADER), DATA),
                this::assertHoldsTheLastBytes);
    }

    @Test
    void aDamagedNpzLoadsCorrectlyOrIsRefused() throws IOException {
        Tensor expected = Tensors.tensor(new short[][] {{0x201, 0x403, 0x605}, {0x807, 0xa09, 0xc0b}});
        Path whole = folder.resolve("whole.npz");
        TensorFiles.saveAll(new TreeMap<>(Map.of("a", expected, "b", expected)), whole.toString());
        byte[] stored = Files.readAllBytes(whole);
        byte[] deflated = deflatedZip(new TreeMap<>(Map.of("a.npy", NPY, "b.npy", NPY)));
        fuzz(
                "a.npz",
                round -> damage(round % 2 == 0 ? stored : deflated),
                (_, loaded) -> assertThat(loaded).hasSize(2).allSatisfy(tensor -> assertSame(tensor, expected)));
    }

    /** In the format from before PyTorch 1.6, where no checksum keeps the damage from the reader of the pickle. */
    @Test
    void aDamagedCheckpointLoadsOrIsRefused() throws IOException {
        String start = "\200\2\212\nl\374\234F\371 j\250P\31.\200\2M\351\3.\200\2}.";
        String value = "\200\2ccollections\nOrderedDict\nq\1)Rq\2(U\1wctorch._utils\n_rebuild_tensor_v2\n"
                + "((U\7storagectorch\nShortStorage\nU\1kU\3cpuK\6NtQK\0K\2K\3\206K\3K\1\206\211h\1)RtR"
                + "U\1l](K\1K\2\206\210eu.";
        String rest = "\200\2]U\1ka.\6\0\0\0\0\0\0\0" + new String(DATA, ISO_8859_1);
        Path whole = Files.writeString(folder.resolve("whole.pt"), start + value + rest, ISO_8859_1);
        assertThat(loadAny(whole).get("w").toLongArray()).containsExactly(0x201, 0x403, 0x605, 0x807, 0xa09, 0xc0b);
        fuzz(
                "a.pt",
                round -> (round % 4 == 0 ? damage(start + value + rest) : start + damage(value) + rest)
                        .getBytes(ISO_8859_1),
                (_, loaded) -> assertThat(loaded)
                        .allSatisfy(tensor -> assertThat(tensor.toLongArray()).hasSize((int) tensor.numel())));
    }

    @Test
    void aDamagedTableLoadsOrIsRefused() throws IOException {
        List<String> tables =
                List.of("A title\n\nx,y\n1.5,\"2\"\n# note\n3,4\n", "x;y\r\n1,5;2\r\n3;4\r\n", "x\n1\n2\n");
        fuzz(
                "a.csv",
                round -> damage(tables.get(round % 3)).getBytes(ISO_8859_1),
                (content, loaded) ->
                        assertThat(loaded.iterator().next().numel()).isBetween(1L, (long) content.length));
    }

    private void fuzz(String name, Function<Integer, byte[]> files, BiConsumer<byte[], Collection<Tensor>> check)
            throws IOException {
        Path file = folder.resolve(name);
        int refused = 0;
        for (int round = 0; round < ROUNDS; round++) {
            byte[] content = files.apply(round);
            Files.write(file, content);
            try {
                refused += isRefused(file, content, check) ? 1 : 0;
            } catch (AssertionError e) {
                throw new AssertionError(
                        "round " + round + ": " + HexFormat.of().formatHex(content), e);
            }
        }
        assertThat(refused).isBetween(ROUNDS / 10, ROUNDS - 5);
    }

    private boolean isRefused(Path file, byte[] content, BiConsumer<byte[], Collection<Tensor>> check) {
        long before = startMeasuring();
        long heapBefore = threads.getCurrentThreadAllocatedBytes();
        Map<String, Tensor> loaded = null;
        try {
            loaded = loadAny(file);
        } catch (RuntimeException e) {
            reason(e, file);
        }
        assertThat(threads.getCurrentThreadAllocatedBytes() - heapBefore).isLessThan(32 * SMALL);
        assertThat(peakSince(before)).isLessThan(SMALL);
        if (loaded != null) {
            check.accept(content, loaded.values());
            loaded.values().forEach(Tensor::close);
        }
        assertThat(allocated()).isLessThanOrEqualTo(before);
        return loaded == null;
    }

    /** These formats have no checksum, so a damaged file may be another valid one. Its data is still its end. */
    private void assertHoldsTheLastBytes(byte[] content, Collection<Tensor> loaded) {
        int at = content.length - DATA.length;
        boolean sameKind = new String(content, ISO_8859_1).matches("(?s).*('<i2'.*False|I16.*\\[0,8].*U8).*");
        for (Tensor tensor : sameKind ? loaded : List.<Tensor>of()) {
            for (long value : tensor.toLongArray()) {
                int low = content[at++] & 0xff;
                assertThat(value).isEqualTo(tensor.dtype().itemSize() == 1 ? low : content[at++] << 8 | low);
            }
        }
        assertThat(loaded.stream().mapToLong(Tensor::numel).sum()).isEqualTo(loaded.size() == 1 ? 6 : 8);
    }

    private byte[] damage(byte[] content) {
        return damage(new String(content, ISO_8859_1)).getBytes(ISO_8859_1);
    }

    private String damage(String content) {
        StringBuilder text = new StringBuilder(content);
        for (int edits = 1 + random.nextInt(2); edits > 0 && !text.isEmpty(); edits--) {
            int at = random.nextInt(text.length());
            String piece = PIECES.get(random.nextInt(PIECES.size()));
            switch (random.nextInt(8)) {
                case 0 -> text.setLength(at);
                case 1 -> text.delete(at, at + 1 + random.nextInt(4));
                case 2 -> text.insert(at, piece);
                case 3, 4 -> text.replace(at, at + piece.length(), piece);
                case 5 -> text.setCharAt(at, (char) random.nextInt(256));
                default -> text.setCharAt(at, (char) (text.charAt(at) ^ (1 << random.nextInt(8))));
            }
        }
        return text.toString();
    }
}
