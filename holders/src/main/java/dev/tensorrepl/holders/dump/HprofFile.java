package dev.tensorrepl.holders.dump;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/**
 * A mapped HPROF file, and the dumps in it. A read beyond its end throws {@link IndexOutOfBoundsException}. The message
 * of an {@link IOException} is a clause for a sentence that names the file.
 */
public final class HprofFile implements AutoCloseable {
    /**
     * Where one dump is.
     *
     * @param start of the records that name its classes and stacks, which it may share with earlier dumps
     * @param objects where the records of its objects begin
     */
    record Dump(long start, long objects, long end) {}

    /** Receives the id of a field's name, its type, and the position of its value if it is static, or else 0. */
    interface FieldVisitor {
        void visit(long name, Class<?> type, long value);
    }

    private static final ValueLayout.OfShort U2 = ValueLayout.JAVA_SHORT_UNALIGNED.withOrder(ByteOrder.BIG_ENDIAN);
    private static final ValueLayout.OfInt U4 = ValueLayout.JAVA_INT_UNALIGNED.withOrder(ByteOrder.BIG_ENDIAN);
    private static final ValueLayout.OfLong U8 = ValueLayout.JAVA_LONG_UNALIGNED.withOrder(ByteOrder.BIG_ENDIAN);
    private static final int VERSION_BYTES = "JAVA PROFILE 1.0.2\0".length();

    /** The primitive types have the codes from 4 on, in this order. */
    private static final List<Class<?>> PRIMITIVES = List.of(
            boolean.class, char.class, float.class, double.class, byte.class, short.class, int.class, long.class);

    private static final int HEADER_BYTES = VERSION_BYTES + 12;
    private static final byte[] PRIMITIVE_BYTES = {1, 2, 4, 8, 1, 2, 4, 8};

    /** A record has a tag, a time and a length before its body. */
    static final int RECORD_HEAD = 9;

    static final int WHOLE_HEAP = 0x0C;
    static final int SEGMENT = 0x1C;
    private static final int END_OF_SEGMENTS = 0x2C;

    final long size;
    final int idBytes;
    final List<Dump> dumps = new ArrayList<>();
    private final Arena arena;
    private final MemorySegment bytes;
    private boolean endsInPart;

    private HprofFile(MemorySegment bytes, Arena arena) throws IOException {
        this.bytes = bytes;
        this.arena = arena;
        size = bytes.byteSize();
        if (size < HEADER_BYTES) {
            throw cutShort();
        }
        idBytes = i4(VERSION_BYTES);
        if (idBytes != Integer.BYTES && idBytes != Long.BYTES) {
            throw damaged("its ids have " + idBytes + " bytes, not 4 or 8");
        }
        findDumps();
    }

    /** Returns whether a file, which may be gzipped, begins as a heap dump of any version does. */
    public static boolean isOne(Path path) throws IOException {
        return Files.isRegularFile(path) && version(path).startsWith("JAVA PROFILE");
    }

    /** Opens a file, plain or gzipped, for the calling thread. It may be deleted while it is open. */
    @SuppressWarnings("MustBeClosedChecker") // The file closes the arena.
    public static HprofFile open(Path path, Progress progress) throws IOException {
        if (Files.exists(path) && !Files.isRegularFile(path)) {
            throw new IOException(
                    Files.isDirectory(path) ? "it is a folder" : "it is mapped, so it must be a file and not a pipe");
        }
        String version = version(path);
        if (!version.matches("JAVA PROFILE 1\\.0\\.[12]\0")) {
            throw new IOException(
                    Files.size(path) == 0
                            ? "it is empty"
                            : "it is not a heap dump in the format HPROF 1.0.1 or 1.0.2"
                                    + (version.startsWith("JAVA PROFILE 1.0.3")
                                            ? "; convert Android's with hprof-conv"
                                            : ""));
        }
        Arena arena = Arena.ofConfined();
        try (FileChannel channel = FileChannel.open(path)) {
            return new HprofFile(
                    GzippedDump.isPacked(path)
                            ? GzippedDump.unpack(path, arena, progress)
                            : channel.map(FileChannel.MapMode.READ_ONLY, 0, channel.size(), arena),
                    arena);
        } catch (IOException | RuntimeException | Error e) {
            arena.close();
            throw e;
        }
    }

    /** Returns how many whole dumps it has, which is at least one. */
    public int count() {
        return dumps.size();
    }

    /** Returns whether a part of one more dump follows those. */
    public boolean endsInPart() {
        return endsInPart;
    }

    /** Unmaps the file, after which only the classes of its heaps can be used. */
    @Override
    public void close() {
        arena.close();
    }

    public static IOException damaged(String how) {
        return new IOException("it is damaged: " + how);
    }

    static IOException cutShort() {
        return new IOException("it is cut short; its JVM may have run out of disk space, or still be writing it");
    }

    private static String version(Path path) throws IOException {
        return new String(GzippedDump.start(path, VERSION_BYTES), ISO_8859_1);
    }

    /** A dump is either one record, or segments with an end mark. Files that were joined repeat the header. */
    private void findDumps() throws IOException {
        long start = HEADER_BYTES;
        long objects = 0;
        for (long at = start; at < size; ) {
            if (u1(at) == 'J'
                    && at + HEADER_BYTES <= size
                    && text(at, 12).equals("JAVA PROFILE")
                    && i4(at + VERSION_BYTES) == idBytes) {
                at += HEADER_BYTES;
                start = at;
                objects = 0;
                endsInPart = true;
                continue;
            }
            int tag = u1(at);
            long end = at + RECORD_HEAD + (at + RECORD_HEAD > size ? 0 : count(at + 5));
            if (tag == WHOLE_HEAP || tag == SEGMENT) {
                objects = objects == 0 ? at : objects;
                endsInPart = true;
            } else if (tag == 0 && dumps.isEmpty()) {
                throw damaged("it has no record at byte " + at);
            }
            if (end > size || tag == 0) {
                break;
            } else if (objects != 0 && (tag == WHOLE_HEAP || tag == END_OF_SEGMENTS)) {
                dumps.add(new Dump(start, objects, end));
                objects = 0;
                endsInPart = false;
            }
            at = end;
        }
        if (dumps.isEmpty()) {
            throw cutShort();
        }
    }

    /** Returns the bytes of the primitive type whose code is at a position. */
    int primitiveBytesAt(long at) {
        return PRIMITIVE_BYTES[u1(at) - 4];
    }

    int u1(long at) {
        return Byte.toUnsignedInt(bytes.get(JAVA_BYTE, at));
    }

    int u2(long at) {
        return Short.toUnsignedInt(bytes.get(U2, at));
    }

    int i4(long at) {
        return bytes.get(U4, at);
    }

    /** Reads an unsigned number of 4 bytes. */
    long count(long at) {
        return Integer.toUnsignedLong(i4(at));
    }

    long id(long at) {
        return idBytes == Long.BYTES ? bytes.get(U8, at) : count(at);
    }

    String text(long at, long length) {
        return new String(bytes.asSlice(at, length).toArray(JAVA_BYTE), UTF_8);
    }

    /** Reads the code of a type. All references have one, for which this returns {@code Object}. */
    Class<?> typeAt(long at) {
        return u1(at) == 2 ? Object.class : PRIMITIVES.get(u1(at) - 4);
    }

    int bytesOf(Class<?> type) {
        return type.isPrimitive() ? DumpedClass.bytesOf(type) : idBytes;
    }

    long primitive(long at, Class<?> type) {
        return switch (bytesOf(type)) {
            case 1 -> bytes.get(JAVA_BYTE, at);
            case 2 -> type == char.class ? u2(at) : bytes.get(U2, at);
            case 4 -> i4(at);
            default -> bytes.get(U8, at);
        };
    }

    /** Goes through the fields in the record of a class, and returns the position after it. */
    long forEachField(long record, FieldVisitor visitor) {
        long at = record + 9 + 7L * idBytes;
        int constants = u2(at);
        at += 2;
        for (int i = 0; i < constants; i++) {
            at += 3 + bytesOf(typeAt(at + 2));
        }
        for (boolean statics : List.of(true, false)) {
            int fields = u2(at);
            at += 2;
            for (int i = 0; i < fields; i++) {
                Class<?> type = typeAt(at + idBytes);
                visitor.visit(id(at), type, statics ? at + idBytes + 1 : 0);
                at += idBytes + 1 + (statics ? bytesOf(type) : 0);
            }
        }
        return at;
    }
}
