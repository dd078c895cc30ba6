package dev.tensorrepl.session.weaving;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.ByteArrayOutputStream;
import java.lang.classfile.constantpool.PoolEntry;
import java.nio.ByteBuffer;
import java.util.function.UnaryOperator;

/** Renames classes in a class file. Every name, descriptor and signature is a string of the constant pool. */
public final class ClassRenamer {
    private static final int POOL_COUNT = 8;

    private ClassRenamer() {}

    /** Passes each string of the class through {@code rename}. It is given as Latin-1, so only ASCII may change. */
    public static byte[] rename(byte[] classFile, UnaryOperator<String> rename) {
        ByteBuffer in = ByteBuffer.wrap(classFile);
        int count = in.getChar(POOL_COUNT);
        ByteArrayOutputStream out = new ByteArrayOutputStream(classFile.length);
        int at = POOL_COUNT + 2;
        int copied = 0;
        for (int index = 1; index < count; index++) {
            switch (classFile[at++]) {
                case PoolEntry.TAG_UTF8 -> {
                    int length = in.getChar(at);
                    byte[] text = rename.apply(new String(classFile, at + 2, length, ISO_8859_1))
                            .getBytes(ISO_8859_1);
                    out.write(classFile, copied, at - copied);
                    out.writeBytes(
                            ByteBuffer.allocate(2).putChar((char) text.length).array());
                    out.writeBytes(text);
                    at += 2 + length;
                    copied = at;
                }
                case PoolEntry.TAG_LONG, PoolEntry.TAG_DOUBLE -> {
                    at += 8;
                    index++;
                }
                case PoolEntry.TAG_CLASS,
                        PoolEntry.TAG_STRING,
                        PoolEntry.TAG_METHOD_TYPE,
                        PoolEntry.TAG_MODULE,
                        PoolEntry.TAG_PACKAGE -> at += 2;
                case PoolEntry.TAG_METHOD_HANDLE -> at += 3;
                default -> at += 4;
            }
        }
        out.write(classFile, copied, classFile.length - copied);
        return out.toByteArray();
    }
}
