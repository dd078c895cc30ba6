package dev.tensorrepl.tensor.files;

import static dev.tensorrepl.tensor.DType.*;
import static dev.tensorrepl.tensor.TensorFiles.*;
import static dev.tensorrepl.tensor.Tensors.*;
import static dev.tensorrepl.tensor.files.Fixtures.*;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tensorrepl.tensor.Tensor;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class BinaryFormatsTest {
    private static final int DIRECTORY_CHECKSUM = 16;
    private static final int DIRECTORY_SIZE = 24;

    @TempDir
    Path folder;

    @ParameterizedTest
    @ValueSource(ints = {1, 2, 3})
    void everyVersionLoadsBigEndianAndInFortranOrder(int version) throws IOException {
        ByteBuffer data = ByteBuffer.allocate(48);
        for (int position = 0; position < 24; position++) {
            data.putShort((short) (position % 2 * 12 + position / 2 % 3 * 4 + position / 6));
        }
        String header = "{\"shape\": (2L, 3L, 4L), \"fortran_order\": True, \"descr\": \">i2\"}";
        assertSame(
                loadNpy(npy(version, header, bytesOf(data))),
                arange(24).reshape(2, 3, 4).to(INT16));
    }

    @Test
    void unsignedIntegersWidenOverManyChunks() throws IOException {
        int count = 200_001;
        ByteBuffer shorts = ByteBuffer.allocate(2 * count);
        ByteBuffer ints = little(4 * count);
        for (int i = 0; i < count; i++) {
            shorts.putShort((short) ~i);
            ints.putInt(~i);
        }
        int[] widened = new int[count];
        Arrays.setAll(widened, i -> ~i & 0xffff);
        assertSame(loadNpy(npy("'>u2'", "(200001,)", bytesOf(shorts))), tensor(widened));
        assertSame(
                loadNpy(npy("'<u4'", "(200001,)", bytesOf(ints))),
                arange(count).neg().add(0xffffffffL));
    }

    @Test
    void anyByteButZeroIsTrue() throws IOException {
        assertThat(loadNpy(npy("'|b1'", "(4,)", new byte[] {0, 1, 2, -1})).toLongArray())
                .containsExactly(0, 1, 1, 1);
    }

    @ParameterizedTest
    @CsvSource(delimiter = ';', quoteCharacter = '`', textBlock = """
            '|O';                   (1,);                   holds pickled objects ("|O")
            '<c8';                  (1,);                   complex numbers
            '<U2';                  (1,);                   strings
            '<u8';                  (1,);                   uint64
            '<M8[ns]';              (1,);                   dates
            [('a', '<f4', (2,))];   (1,);                   structured
            '<f4';                  (1000000000,);          cut short: the shape [1000000000] takes 4000000000 bytes, but there are 8
            '<f4';                  (1,);                   holds several arrays
            '<f4';                  (-1, -2);               no array can have the shape [-1, -2]
            '<f4';                  (4294967296, 4294967296); no array can have the shape
            '<f4';                  (0, 4294967296, 4294967296); no array can have the shape
            '<f4';                  (2.0,);                 its header cannot be read
            __import__('os');       (2,);                   its header cannot be read
            '<f4';                  2;                      its header is not
            """)
    void aBadNpyIsRefusedAloneAndInAnArchive(String descr, String shape, String reason) throws IOException {
        byte[] bad = npy(descr, shape, new byte[8]);
        assertThat(refusal(folder.resolve("a.npy"), bad)).contains(reason);
        byte[] large = npy("'|u1'", "(2000000,)", new byte[2_000_000]);
        byte[] archive = deflatedZip(new TreeMap<>(Map.of("a.npy", large, "b.npy", bad)));
        assertThat(refusal(folder.resolve("a.npz"), archive))
                .startsWith("\"b.npy\": ")
                .contains(reason);
    }

    @Test
    void theOtherMembersOfAFileCanBeLoadedByName() throws IOException {
        Path npz = folder.resolve("a.npz");
        Map<String, byte[]> members = Map.of(
                "a.npy", npy("'|u1'", "(1,)", new byte[] {7}),
                "labels.npy", npy("'<U1'", "(1,)", new byte[4]),
                "notes.txt", new byte[] {'h', 'i'});
        assertThat(refusal(npz, deflatedZip(new TreeMap<>(members))))
                .startsWith("\"labels.npy\": it holds strings")
                .endsWith("use loadAll(\"" + npz + "\", \"a\")");
        Path safetensors = folder.resolve("a.safetensors");
        String header =
                "{'f':{'dtype':'F8_E4M3','shape':[2],'data_offsets':[0,2]},'a':{'dtype':'U8','shape':[1],'data_offsets':[2,3]}}";
        assertThat(refusal(safetensors, safetensors(header, new byte[] {1, 2, 7})))
                .endsWith("use loadAll(\"" + safetensors + "\", \"a\")");
        for (Path file : new Path[] {npz, safetensors}) {
            assertThat(loadAll(file.toString(), "a"))
                    .hasSize(1)
                    .hasEntrySatisfying("a", a -> assertThat(a.item()).isEqualTo(7));
            assertThatThrownBy(() -> loadAll(file.toString(), "a", "b"))
                    .hasMessageContainingAll("it has no \"b\"; it has", "\"a\"");
        }
    }

    @Test
    void aSafetensorsHeaderMayBeAsLargeAsTheFormatAllows() throws IOException {
        String header = "{'__metadata__':{'log':'" + "x".repeat(20 << 20)
                + "'},'a':{'dtype':'U8','shape':[],'data_offsets':[0,1]}}";
        Path file = Files.write(folder.resolve("a.safetensors"), safetensors(header, new byte[] {7}));
        assertThat(loadAll(file.toString()).get("a").item()).isEqualTo(7);
    }

    @Test
    void headersAndDimensionsHaveLimits() throws IOException {
        Path file = folder.resolve("a.npy");
        assertThat(loadNpy(npy("'|u1'", "(" + "1,".repeat(64) + ")", new byte[1]))
                        .shape())
                .hasSize(64);
        assertThat(refusal(file, npy("'|u1'", "(" + "1,".repeat(65) + ")", new byte[1])))
                .contains("64 dimensions");
        assertThat(refusal(file, npy(2, " ".repeat(70_000), new byte[0]))).contains("the limit is 65535");
        assertThat(refusal(file, npy(1, "(".repeat(60_000), new byte[0]))).contains("header cannot be read");
        assertThat(refusal(file, npy(1, "'" + "\\a".repeat(30_000), new byte[0])))
                .contains("header cannot be read");
        assertThat(refusal(file, npy(4, "{}", new byte[0]))).contains("version 4.0");
        assertThat(refusal(folder.resolve("a.safetensors"), bytesOf(little(9).putLong(-1))))
                .contains("limit is 100 MB");
    }

    @Test
    void aCompressedArrayThatLiesTwiceIsRefusedBeforeItIsAllocated() throws IOException {
        byte[] noise = new byte[100_000];
        new Random(1).nextBytes(noise);
        byte[] member = npy("'|u1'", "(50000000,)", noise);
        byte[] archive = deflatedZip(Map.of("a.npy", member));
        Path file = folder.resolve("a.npz");
        assertThat(refusal(file, patched(archive, DIRECTORY_SIZE, member.length - noise.length + 50_000_000)))
                .contains("unpacks to less than");
        assertThat(refusal(file, patched(archive, DIRECTORY_SIZE, 2_000_000_000)))
                .contains("archive cannot hold");
    }

    @Test
    void aWrongChecksumOrAMissingEndIsRefused() throws IOException {
        byte[] archive = deflatedZip(Map.of("a.npy", npy("'|u1'", "(2,)", new byte[2])));
        Path file = folder.resolve("a.npz");
        assertThat(refusal(file, patched(archive, DIRECTORY_CHECKSUM, 7))).contains("checksum is wrong");
        assertThat(refusal(file, Arrays.copyOf(archive, archive.length - 5))).contains("cut short");
    }

    @Test
    @Tag("slow")
    void anArchiveMayHaveMoreMembersThanPlainZipCanCount() {
        Map<String, Tensor> many = new LinkedHashMap<>();
        Tensor nothing = zeros(0);
        for (int i = 0; i < 66_000; i++) {
            many.put("t" + i, nothing);
        }
        String path = folder.resolve("many.npz").toString();
        saveAll(many, path);
        assertThat(loadAll(path).keySet().toArray()).isEqualTo(many.keySet().toArray());
    }

    @Test
    void safetensorsKeepTheHeadersOrderAndPassOverMetadata() throws IOException {
        String header = "{'z':{'dtype':'BF16','shape':[],'data_offsets':[2,4]},'__metadata__':{'format':'pt'},"
                + "'a':{'dtype':'U16','shape':[1],'data_offsets':[0,2]}}  ";
        byte[] content = safetensors(header, new byte[] {-1, -1, -64, 63});
        Map<String, Tensor> loaded = loadAny(Files.write(folder.resolve("a.safetensors"), content));
        assertThat(loaded.keySet()).containsExactly("z", "a");
        assertSame(loaded.remove("z"), full(1.5, BFLOAT16));
        assertSame(loaded.get("a"), full(65535, INT32, 1));
    }

    @ParameterizedTest
    @CsvSource(delimiter = ';', quoteCharacter = '`', textBlock = """
            'b':{'dtype':'F32','shape':[1],'data_offsets':[0,4]};                    data before it ends at 4
            'b':{'dtype':'U8','shape':[2],'data_offsets':[6,8]};                     starts at 6
            'b':{'dtype':'U8','shape':[2],'data_offsets':[4,6]};                     take 6 bytes, but there are 8
            'b':{'dtype':'F32','shape':[2],'data_offsets':[4,8]};                    takes 8 bytes
            'b':{'dtype':'U8','shape':[4000000000],'data_offsets':[4,4000000004]};   cut short
            'b':{'dtype':'F8_E4M3','shape':[4],'data_offsets':[4,8]};                "b": no dtype holds its "F8_E4M3"
            'b':{'dtype':'F32','shape':[1.5],'data_offsets':[4,8]};                  not the expected JSON at "$.b.shape
            'b\\u001b[2J':{'dtype':'F32','shape':[1]};                               "b\\u001b[2J": it is damaged
            'a':{'dtype':'F32','shape':[1],'data_offsets':[4,8]};                    has "a" twice
            """)
    void aBadSafetensorsEntryIsRefused(String entry, String reason) throws IOException {
        String header = "{'a':{'dtype':'F32','shape':[1],'data_offsets':[0,4]}," + entry + "}";
        assertThat(refusal(folder.resolve("a.safetensors"), safetensors(header, new byte[8])))
                .contains(reason);
    }

    @Test
    void aFileOfAnotherKindIsNamed() throws IOException {
        byte[] array = npy("'|u1'", "(1,)", new byte[1]);
        assertThat(refusal(folder.resolve("a.npz"), array)).contains("it is a .npy file");
        assertThat(refusal(folder.resolve("a.csv"), array)).contains("it is a .npy file");
        assertThat(refusal(folder.resolve("a.npy"), deflatedZip(Map.of("a.npy", array))))
                .contains("zip archive");
        assertThat(refusal(folder.resolve("a.npy"), new byte[] {-128, 4, -107, 9, 0}))
                .contains("pickled");
        assertThat(refusal(folder.resolve("a.npz"), deflatedZip(Map.of("m/data.pkl", array))))
                .contains("pickled");
        assertThat(refusal(folder.resolve("a.safetensors"), "version https://git-lfs.github.com".getBytes(ISO_8859_1)))
                .contains("git lfs pull");
    }

    private Tensor loadNpy(byte[] content) throws IOException {
        return load(Files.write(folder.resolve("a.npy"), content).toString());
    }

    /** Changes a field of the last entry in an archive's directory. */
    private static byte[] patched(byte[] archive, int field, int value) {
        int entry = new String(archive, ISO_8859_1).lastIndexOf("PK\1\2");
        return bytesOf(
                ByteBuffer.wrap(archive.clone()).order(ByteOrder.LITTLE_ENDIAN).putInt(entry + field, value));
    }
}
