package dev.tensorrepl.tensor.cpu.loop;

import static java.lang.constant.ConstantDescs.CD_Object;
import static java.lang.constant.ConstantDescs.CD_void;
import static java.lang.constant.ConstantDescs.MTD_void;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_DOUBLE_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_SHORT_UNALIGNED;

import java.lang.classfile.ClassBuilder;
import java.lang.classfile.ClassFile;
import java.lang.classfile.TypeKind;
import java.lang.constant.ClassDesc;
import java.lang.constant.ConstantDescs;
import java.lang.constant.MethodTypeDesc;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandles;
import java.nio.ByteOrder;

/** Memory by address. Generated loops call these by name. */
public class Raw {
    /** One constant segment over all addresses, so that compiled loops have no segment to check. */
    @SuppressWarnings("restricted")
    public static final MemorySegment ALL = MemorySegment.NULL.reinterpret(Long.MAX_VALUE);

    static final ByteOrder ORDER = ByteOrder.nativeOrder();

    public static final Raw MEMORY = fastest();

    Raw() {}

    /**
     * Until C2 has compiled it, a segment access costs a hundred times a plain one, and at a prompt most calls are first
     * calls. So where the JVM's flags allow it, as the launcher's do, a subclass goes to memory directly.
     */
    private static Raw fastest() {
        if (!Object.class.getModule().isExported("jdk.internal.misc", Raw.class.getModule())) {
            return new Raw();
        }
        ClassDesc raw = ClassDesc.of(Raw.class.getName());
        byte[] bytes = ClassFile.of().build(raw.nested("Direct"), type -> {
            type.withSuperclass(raw)
                    .withMethodBody(
                            ConstantDescs.INIT_NAME,
                            MTD_void,
                            0,
                            code -> code.aload(0)
                                    .invokespecial(raw, ConstantDescs.INIT_NAME, MTD_void)
                                    .return_());
            for (Carrier lane : Carrier.values()) {
                addDirect(type, "get" + lane.title, MethodTypeDesc.of(lane.type(), ConstantDescs.CD_long));
                addDirect(type, "put" + lane.title, MethodTypeDesc.of(CD_void, ConstantDescs.CD_long, lane.type()));
            }
        });
        try {
            return MethodHandles.lookup()
                    .defineClass(bytes)
                    .asSubclass(Raw.class)
                    .getDeclaredConstructor()
                    .newInstance();
        } catch (ReflectiveOperationException e) {
            throw new LinkageError("direct memory access", e);
        }
    }

    private static void addDirect(ClassBuilder type, String name, MethodTypeDesc signature) {
        ClassDesc unsafe = ClassDesc.of("jdk.internal.misc.Unsafe");
        type.withMethodBody(name, signature, 0, code -> {
            code.invokestatic(unsafe, "getUnsafe", MethodTypeDesc.of(unsafe)).aconst_null();
            for (int i = 0; i < signature.parameterCount(); i++) {
                code.loadLocal(TypeKind.from(signature.parameterType(i)), code.parameterSlot(i));
            }
            code.invokevirtual(unsafe, name, signature.insertParameterTypes(0, CD_Object))
                    .return_(TypeKind.from(signature.returnType()));
        });
    }

    /** Copies one element. */
    public static void copy(long from, long to, int size) {
        switch (size) {
            case Byte.BYTES -> MEMORY.putByte(to, MEMORY.getByte(from));
            case Short.BYTES -> MEMORY.putShort(to, MEMORY.getShort(from));
            case Integer.BYTES -> MEMORY.putInt(to, MEMORY.getInt(from));
            default -> MEMORY.putLong(to, MEMORY.getLong(from));
        }
    }

    public byte getByte(long address) {
        return ALL.get(JAVA_BYTE, address);
    }

    short getShort(long address) {
        return ALL.get(JAVA_SHORT_UNALIGNED, address);
    }

    int getInt(long address) {
        return ALL.get(JAVA_INT_UNALIGNED, address);
    }

    public long getLong(long address) {
        return ALL.get(JAVA_LONG_UNALIGNED, address);
    }

    public float getFloat(long address) {
        return ALL.get(JAVA_FLOAT_UNALIGNED, address);
    }

    public double getDouble(long address) {
        return ALL.get(JAVA_DOUBLE_UNALIGNED, address);
    }

    public void putByte(long address, byte value) {
        ALL.set(JAVA_BYTE, address, value);
    }

    public void putShort(long address, short value) {
        ALL.set(JAVA_SHORT_UNALIGNED, address, value);
    }

    public void putInt(long address, int value) {
        ALL.set(JAVA_INT_UNALIGNED, address, value);
    }

    public void putLong(long address, long value) {
        ALL.set(JAVA_LONG_UNALIGNED, address, value);
    }

    public void putFloat(long address, float value) {
        ALL.set(JAVA_FLOAT_UNALIGNED, address, value);
    }

    public void putDouble(long address, double value) {
        ALL.set(JAVA_DOUBLE_UNALIGNED, address, value);
    }
}
