package dev.tensorrepl.cuda;

import jcuda.Pointer;

/** Reads the number in one of JCuda's pointers, which it shows only to subclasses. */
final class Address extends Pointer {
    private Address(Pointer pointer) {
        super(pointer);
    }

    static long of(Pointer pointer) {
        return new Address(pointer).getNativePointer();
    }
}
