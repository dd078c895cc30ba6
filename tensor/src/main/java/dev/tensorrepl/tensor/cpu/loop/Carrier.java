package dev.tensorrepl.tensor.cpu.loop;

import dev.tensorrepl.tensor.backend.ScalarType;
import java.lang.classfile.TypeKind;
import java.lang.constant.ClassDesc;

/** The Java primitive that holds a dtype's elements. */
public enum Carrier {
    BYTE("Byte", TypeKind.BYTE),
    SHORT("Short", TypeKind.SHORT),
    INT("Int", TypeKind.INT),
    LONG("Long", TypeKind.LONG),
    FLOAT("Float", TypeKind.FLOAT),
    DOUBLE("Double", TypeKind.DOUBLE);

    /** The name as it appears in {@code getFloat} and {@code FloatVector}. */
    final String title;

    final TypeKind kind;

    Carrier(String title, TypeKind kind) {
        this.title = title;
        this.kind = kind;
    }

    public static Carrier of(ScalarType dtype) {
        return switch (dtype) {
            case BOOL, UINT8, INT8 -> BYTE;
            case INT16, FLOAT16, BFLOAT16 -> SHORT;
            case INT32 -> INT;
            case INT64 -> LONG;
            case FLOAT32 -> FLOAT;
            case FLOAT64 -> DOUBLE;
        };
    }

    ClassDesc type() {
        return kind.upperBound();
    }

    /** The type that the JVM computes this one in. */
    TypeKind stackKind() {
        return kind.asLoadable();
    }
}
