package dev.tensorrepl.tensor.files.io;

import dev.tensorrepl.tensor.backend.ScalarType;
import java.util.Arrays;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** How a file stores an element. The constants have the names that safetensors gives them. */
public enum Encoding {
    BOOL("b1", "Bool|bool", 1, ScalarType.BOOL),
    U8("u1", "Byte|uint8", 1, ScalarType.UINT8),
    I8("i1", "Char|int8", 1, ScalarType.INT8),
    I16("i2", "Short|int16", 2, ScalarType.INT16),
    I32("i4", "Int|int32", 4, ScalarType.INT32),
    I64("i8", "Long|int64", 8, ScalarType.INT64),
    F16("f2", "Half|float16", 2, ScalarType.FLOAT16),
    BF16(null, "BFloat16|bfloat16", 2, ScalarType.BFLOAT16),
    F32("f4", "Float|float32", 4, ScalarType.FLOAT32),
    F64("f8", "Double|float64", 8, ScalarType.FLOAT64),
    U16("u2", "uint16", 2, ScalarType.INT32),
    U32("u4", "uint32", 4, ScalarType.INT64);

    public final @Nullable String numpyCode;
    public final int size;
    private final String torchNames;

    /** What it is loaded as, which is wider where no dtype is the same. */
    final ScalarType dtype;

    Encoding(@Nullable String numpyCode, String torchNames, int size, ScalarType dtype) {
        this.numpyCode = numpyCode;
        this.torchNames = torchNames;
        this.size = size;
        this.dtype = dtype;
    }

    public static Encoding of(ScalarType dtype) {
        return Arrays.stream(values())
                .filter(encoding -> encoding.dtype == dtype && encoding.size == dtype.itemSize())
                .findFirst()
                .orElseThrow();
    }

    public static Optional<Encoding> ofNumpy(String code) {
        return Arrays.stream(values()).filter(e -> code.equals(e.numpyCode)).findFirst();
    }

    /** Finds an encoding by the name of a storage or of a dtype, such as {@code Float} or {@code float32}. */
    public static Optional<Encoding> ofTorch(String name) {
        return Arrays.stream(values()).filter(e -> name.matches(e.torchNames)).findFirst();
    }

    public static Optional<Encoding> ofSafetensors(String name) {
        return Arrays.stream(values()).filter(e -> name.equals(e.name())).findFirst();
    }
}
