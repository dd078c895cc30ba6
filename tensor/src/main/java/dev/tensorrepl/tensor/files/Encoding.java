package dev.tensorrepl.tensor.files;

import dev.tensorrepl.tensor.DType;
import java.util.Arrays;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** How a file stores an element. The constants have the names that safetensors gives them. */
enum Encoding {
    BOOL("b1", 1, DType.BOOL),
    U8("u1", 1, DType.UINT8),
    I8("i1", 1, DType.INT8),
    I16("i2", 2, DType.INT16),
    I32("i4", 4, DType.INT32),
    I64("i8", 8, DType.INT64),
    F16("f2", 2, DType.FLOAT16),
    BF16(null, 2, DType.BFLOAT16),
    F32("f4", 4, DType.FLOAT32),
    F64("f8", 8, DType.FLOAT64),
    U16("u2", 2, DType.INT32),
    U32("u4", 4, DType.INT64);

    final @Nullable String numpyCode;
    final int size;

    /** What it is loaded as, which is wider where no dtype is the same. */
    final DType dtype;

    Encoding(@Nullable String numpyCode, int size, DType dtype) {
        this.numpyCode = numpyCode;
        this.size = size;
        this.dtype = dtype;
    }

    static Encoding of(DType dtype) {
        return Arrays.stream(values())
                .filter(encoding -> encoding.dtype == dtype && encoding.size == dtype.itemSize())
                .findFirst()
                .orElseThrow();
    }

    static Optional<Encoding> ofNumpy(String code) {
        return Arrays.stream(values()).filter(e -> code.equals(e.numpyCode)).findFirst();
    }

    static Optional<Encoding> ofSafetensors(String name) {
        return Arrays.stream(values()).filter(e -> name.equals(e.name())).findFirst();
    }
}
