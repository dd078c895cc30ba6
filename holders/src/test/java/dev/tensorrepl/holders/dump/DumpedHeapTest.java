package dev.tensorrepl.holders.dump;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tensorrepl.holders.CodeOwner;
import dev.tensorrepl.holders.HolderSearch;
import dev.tensorrepl.holders.heap.Heap;
import dev.tensorrepl.holders.heap.HeapClass;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.zip.GZIPOutputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Small files that are written out by hand. The contract test in {@code report} reads a JVM's own. */
class DumpedHeapTest {
    /** Stands for an id among the parts of a record. */
    record Id(long value) {}

    @TempDir
    Path folder;

    private int idBytes = 8;

    @ParameterizedTest
    @ValueSource(ints = {4, 8})
    void fieldsArraysAndStaticsAreReadWithIdsOfEitherSize(int size) throws IOException {
        idBytes = size;
        try (HprofFile file = open(sample())) {
            DumpedHeap heap = DumpedHeap.of(file);
            HeapClass type = heap.classes().get(1);
            int derived = heap.reference(Heap.NULL, type.declaredFields().getFirst());
            int array = heap.follow(derived, "rows");

            assertThat(heap.classOf(derived)).hasToString("app.Derived");
            assertThat(heap.number(derived, "count")).hasValue(-5);
            assertThat(heap.classOf(array)).hasToString("short[][]");
            assertThat(heap.length(array)).isEqualTo(2);
            assertThat(heap.element(array, 0)).isEqualTo(Heap.NULL);
            assertThat(heap.primitiveElement(heap.element(array, 1), 2)).isEqualTo(-3);
            assertThat(heap.caveats()).singleElement().asString().contains("assume compressed pointers");
        }
    }

    @Test
    void aFileOfAnotherKindIsRefusedInPlainWords() {
        assertThatThrownBy(() -> open(new byte[0])).hasMessage("it is empty");
        for (byte[] other : List.of(
                "a log file, and long enough to have a header".getBytes(UTF_8), new byte[] {0x1f, (byte) 0x8b, 8, 0})) {
            assertThatThrownBy(() -> open(other))
                    .hasMessage("it is not a heap dump in the format HPROF 1.0.1 or 1.0.2");
        }
        assertThatThrownBy(() -> open(bytes("JAVA PROFILE 1.0.3\0", 4, 0L))).hasMessageContaining("hprof-conv");
    }

    @Test
    void aDumpThatIsCutShortAnywhereIsRefused() {
        byte[] whole = sample();
        for (int length = 31; length < whole.length; length++) {
            byte[] start = Arrays.copyOf(whole, length);
            assertThatThrownBy(() -> open(start))
                    .isInstanceOf(IOException.class)
                    .hasMessageContaining("is cut short");
        }
    }

    @Test
    void aDamagedDumpIsEitherRefusedOrCanBeSearched() {
        Random random = new Random(1);
        int refused = 0;
        for (int round = 0; round < 1000; round++) {
            byte[] bytes = sample();
            bytes[random.nextInt(bytes.length)] = (byte) (random.nextBoolean() ? random.nextInt() : random.nextInt(40));
            try (HprofFile file = open(bytes)) {
                HolderSearch.run(DumpedHeap.of(file), _ -> CodeOwner.USER, Map.of());
            } catch (IOException e) {
                assertThat(e).hasMessageMatching("it is (damaged|cut short|not a heap dump).*");
                refused++;
            }
        }
        assertThat(refused).isBetween(100, 900);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void eachOfSeveralDumpsInAFileIsReadByItself(boolean joinedFiles) throws IOException {
        idBytes = 4;
        byte[] first = bytes(header("1.0.1"), record(0x0C, classes(), objects(-5)));
        byte[] second =
                bytes(joinedFiles ? header("1.0.2") : new byte[0], record(0x1C, classes(), objects(7)), record(0x2C));
        try (HprofFile file = open(bytes(first, second, record(0x1C, classes())))) {
            assertThat(file.count()).isEqualTo(2);
            assertThat(file.endsInPart()).isTrue();
            assertThat(countIn(DumpedHeap.of(file, 0, Map.of(), null, Progress.NONE)))
                    .isEqualTo(-5);
            assertThat(countIn(DumpedHeap.of(file))).isEqualTo(7);
        }
    }

    @Test
    void aGzippedDumpMayHaveSeveralMembers() throws IOException {
        byte[] whole = sample();
        ByteArrayOutputStream packed = new ByteArrayOutputStream();
        for (byte[] part : List.of(Arrays.copyOf(whole, 10), Arrays.copyOfRange(whole, 10, whole.length))) {
            try (GZIPOutputStream member = new GZIPOutputStream(packed)) {
                member.write(part);
            }
        }
        try (HprofFile file = open(packed.toByteArray())) {
            assertThat(countIn(DumpedHeap.of(file))).isEqualTo(-5);
        }
        assertThatThrownBy(() -> open(Arrays.copyOf(packed.toByteArray(), packed.size() - 20)))
                .hasMessageContaining("is cut short");
    }

    @Test
    void objectsAreFoundAtAnyAddresses() {
        Random random = new Random(2);
        Set<Long> addresses = new HashSet<>();
        for (long next = 8; addresses.size() < 30_000; next += 8L * (1 + random.nextInt(9))) {
            addresses.addAll(List.of(next, random.nextLong(), 1L + random.nextInt(5_000)));
        }
        ObjectTable table = new ObjectTable();
        addresses.forEach(table::add);
        table.index();
        assertThat(addresses.stream().map(table::find).sorted())
                .isEqualTo(IntStream.rangeClosed(1, addresses.size()).boxed().toList());
        assertThat(LongStream.range(0, 200_000)
                        .filter(address -> !addresses.contains(address))
                        .map(table::find)
                        .sum())
                .isZero();
    }

    private static long countIn(DumpedHeap heap) {
        return heap.number(
                        heap.reference(
                                Heap.NULL,
                                heap.classes().get(1).declaredFields().getFirst()),
                        "count")
                .orElseThrow();
    }

    private HprofFile open(byte[] bytes) throws IOException {
        return HprofFile.open(Files.write(folder.resolve("heap.hprof"), bytes), Progress.NONE);
    }

    /** {@code Derived.only} is a {@code Derived}, with its own {@code rows} and an inherited {@code count}. */
    private byte[] sample() {
        return bytes(header("1.0.2"), record(0x1C, classes()), record(0x1C, objects(-5)), record(0x2C));
    }

    private byte[] header(String version) {
        ByteArrayOutputStream file = new ByteArrayOutputStream();
        file.writeBytes(bytes("JAVA PROFILE " + version + "\0", idBytes, 0L));
        List<String> names = List.of("app/Base", "app/Derived", "[[S", "count", "rows", "only");
        for (int i = 1; i <= names.size(); i++) {
            file.writeBytes(record(0x01, new Id(i), names.get(i - 1)));
        }
        for (int i = 1; i <= 3; i++) {
            file.writeBytes(record(0x02, i, new Id(100 + i), 0, new Id(i)));
        }
        return file.toByteArray();
    }

    private byte[] classes() {
        short none = 0;
        short one = 1;
        return bytes(
                classStart(101, 0),
                bytes(none, one, new Id(4), (byte) 10),
                classStart(102, 101),
                bytes(one, new Id(6), (byte) 2, new Id(200), one, new Id(5), (byte) 2),
                classStart(103, 0),
                bytes(none, none));
    }

    private byte[] objects(int count) {
        short one = 1;
        return bytes(
                bytes((byte) 0x21, new Id(200), 0, new Id(102), idBytes + 4, new Id(201), count),
                bytes((byte) 0x22, new Id(201), 0, 2, new Id(103), new Id(0), new Id(202)),
                bytes((byte) 0x23, new Id(202), 0, 3, (byte) 9, one, one, (short) -3));
    }

    private byte[] classStart(long address, long superclass) {
        return bytes((byte) 0x20, new Id(address), 0, new Id(superclass), new Id(7), new byte[4 * idBytes + 6]);
    }

    private byte[] record(int tag, Object... parts) {
        byte[] body = bytes(parts);
        return bytes((byte) tag, 0, body.length, body);
    }

    private byte[] bytes(Object... parts) {
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        for (Object part : parts) {
            switch (part) {
                case byte[] raw -> out.writeBytes(raw);
                case String text -> out.writeBytes(text.getBytes(UTF_8));
                case Id(long value) -> write(out, value, idBytes);
                case Byte value -> write(out, value, 1);
                case Short value -> write(out, value, 2);
                case Integer value -> write(out, value, 4);
                default -> write(out, (Long) part, 8);
            }
        }
        return out.toByteArray();
    }

    private static void write(ByteArrayOutputStream out, long value, int size) {
        for (int i = size - 1; i >= 0; i--) {
            out.write((int) (value >> (8 * i)));
        }
    }
}
