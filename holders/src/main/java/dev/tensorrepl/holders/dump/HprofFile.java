package dev.tensorrepl.holders.dump;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.List;

/** The bytes of a mapped HPROF file. A read beyond its end throws {@link IndexOutOfBoundsException}. */
final class HprofFile {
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

    final long size;
    final int idBytes;
    final long firstRecord = VERSION_BYTES + 12L;

    private final Path path;
    private final MemorySegment bytes;

    HprofFile(Path path, Arena arena) throws IOException {
        this.path = path;
        try (FileChannel channel = FileChannel.open(path)) {
            size = channel.size();
            bytes = channel.map(FileChannel.MapMode.READ_ONLY, 0, size, arena);
        }
        if (size > 2 && u2(0) == 0x1f8b) {
            throw error("is compressed; unpack it with gunzip first");
        } else if (size < firstRecord || !text(0, VERSION_BYTES).matches("JAVA PROFILE 1\\.0\\.[12]\0")) {
            throw error("is not a heap dump in the format HPROF 1.0.1 or 1.0.2");
        }
        idBytes = i4(VERSION_BYTES);
        if (idBytes != Integer.BYTES && idBytes != Long.BYTES) {
            throw error("is damaged: its ids have " + idBytes + " bytes, not 4 or 8");
        }
    }

    IOException error(String what) {
        return new IOException(path + " " + what);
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
