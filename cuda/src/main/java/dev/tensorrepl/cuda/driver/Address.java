package dev.tensorrepl.cuda.driver;

import java.lang.foreign.MemorySegment;
import jcuda.Pointer;

/** JCuda's pointers, from and to numbers, which it shows only to subclasses. */
public final class Address extends Pointer {
    private Address(Pointer pointer) {
        super(pointer);
    }

    /** JCuda holds a Java array still for as long as the driver waits, and with it every thread that needs a collection. */
    public static Pointer to(MemorySegment offHeap) {
        return new Pointer().withByteOffset(offHeap.address());
    }

    static long of(Pointer pointer) {
        return new Address(pointer).getNativePointer();
    }
}
