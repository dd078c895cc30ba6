package dev.tensorrepl.tensor.cpu.loop;

import static java.util.Objects.requireNonNull;

import java.lang.constant.ClassDesc;
import java.util.List;

/**
 * The Vector API, if this JVM has it. Only generated code refers to it, so the library also runs without
 * {@code --add-modules jdk.incubator.vector}, on scalar loops.
 */
final class VectorApi {
    static final String PACKAGE = "jdk.incubator.vector";

    /** The width of this machine's vectors, or 0 without the API. */
    static final int BITS = preferredBits();

    private VectorApi() {}

    /** The declared type of a constant in {@code VectorOperators}, which bytecode must spell out. */
    static ClassDesc operatorType(String name) {
        try {
            return ClassDesc.of(Class.forName(PACKAGE + ".VectorOperators")
                    .getField(name)
                    .getType()
                    .getName());
        } catch (ReflectiveOperationException e) {
            throw new LinkageError("the Vector API has no operator " + name, e);
        }
    }

    /** Loading one of these later would make the JVM throw away every loop that it has compiled. */
    static void loadClasses() {
        for (Lane lane : Lane.values()) {
            for (int bits = Long.SIZE; bits <= BITS; bits *= 2) {
                String vector = lane.title + bits + "Vector";
                for (String name : List.of(vector, vector + "$" + lane.title + bits + "Mask")) {
                    try {
                        Class.forName(PACKAGE + "." + name, false, VectorApi.class.getClassLoader());
                    } catch (ClassNotFoundException e) {
                        // A JDK that names them otherwise is only slower for a moment.
                    }
                }
            }
        }
    }

    private static int preferredBits() {
        try {
            if (ModuleLayer.boot().findModule(PACKAGE).isEmpty()) {
                // Possible only where the launcher has exported this package to us.
                Class.forName("jdk.internal.module.Modules")
                        .getMethod("loadModule", String.class)
                        .invoke(null, PACKAGE);
            }
            Class<?> shape = Class.forName(PACKAGE + ".VectorShape");
            Object preferred = shape.getMethod("preferredShape").invoke(null);
            int bits = (int) requireNonNull(shape.getMethod("vectorBitSize").invoke(preferred));
            return Math.min(512, Integer.highestOneBit(bits));
        } catch (ReflectiveOperationException absent) {
            return 0;
        }
    }
}
