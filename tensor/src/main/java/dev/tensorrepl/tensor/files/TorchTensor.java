package dev.tensorrepl.tensor.files;

import static dev.tensorrepl.tensor.files.TorchPickle.nameOf;

import dev.tensorrepl.common.pickle.Instance;
import dev.tensorrepl.tensor.core.Layout;
import dev.tensorrepl.tensor.files.io.Encoding;
import dev.tensorrepl.tensor.files.io.FileException;
import dev.tensorrepl.tensor.files.io.StoredArray;
import java.math.BigInteger;
import java.nio.ByteOrder;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;

/**
 * A dense tensor of a {@code torch.save}, as a place in its storage.
 *
 * @param negated whether its values are those of the storage with the other sign, as {@code z.conj().imag} has them
 */
record TorchTensor(Elements elements, Layout layout, boolean negated) {
    /** A storage as one dtype. Tensors with equal ones share a buffer. */
    record Elements(String key, long bytes, Encoding encoding) {
        long count() {
            return bytes / encoding.size;
        }
    }

    /**
     * Reads the arguments of {@code _rebuild_tensor}: a storage, an offset, a shape and strides. Its later versions add a
     * dtype, where the storage has none, and flags. Empty if we have no such dtype.
     */
    static Optional<TorchTensor> of(List<?> arguments) {
        if (arguments.size() < 4
                || !(arguments.get(0) instanceof TorchStorage storage && arguments.get(1) instanceof Long offset)) {
            throw FileException.damaged("a tensor's record is not as torch.save writes it");
        }
        String dtype = dtypeOf(arguments);
        boolean negated = arguments.getLast() instanceof Instance flags && isSet(flags.entries, "neg");
        return (dtype.equals(storage.type()) ? storage.encoding() : Encoding.ofTorch(dtype.replace("torch.", "")))
                .map(encoding -> new Elements(storage.key(), storage.bytes(), encoding))
                .map(elements -> new TorchTensor(
                        elements,
                        layout(
                                elements,
                                offset < 0 ? offset : storage.start() + offset,
                                numbers(arguments.get(2)),
                                numbers(arguments.get(3))),
                        negated));
    }

    /** PyTorch's name for the dtype, or for the class of the storage where that tells it. */
    static String dtypeOf(List<?> arguments) {
        return arguments.size() > 6 && arguments.get(6) instanceof TorchPickle.Global dtype
                ? dtype.name()
                : ((TorchStorage) arguments.getFirst()).type();
    }

    private static boolean isSet(List<Object> entries, String flag) {
        int at = entries.indexOf(flag);
        return at % 2 == 0 && Boolean.TRUE.equals(entries.get(at + 1));
    }

    private static Layout layout(Elements elements, long offset, List<Long> shape, List<Long> strides) {
        long count = new StoredArray(elements.encoding, shape, ByteOrder.nativeOrder(), false).bytes();
        boolean inside = shape.size() == strides.size()
                && offset >= 0
                && strides.stream().allMatch(stride -> stride >= 0);
        BigInteger last = BigInteger.valueOf(offset);
        for (int dim = 0; inside && dim < shape.size(); dim++) {
            last = last.add(BigInteger.valueOf(shape.get(dim) - 1).multiply(BigInteger.valueOf(strides.get(dim))));
        }
        if (!inside || (count > 0 && last.compareTo(BigInteger.valueOf(elements.count())) >= 0)) {
            throw FileException.damaged("a tensor reaches outside its storage");
        }
        long[] sizes = shape.stream().mapToLong(Long::longValue).toArray();
        return count == 0
                ? Layout.dense("loadAll", sizes)
                : new Layout(
                        sizes,
                        IntStream.range(0, sizes.length)
                                .mapToLong(dim -> sizes[dim] == 1 ? 1 : strides.get(dim))
                                .toArray(),
                        offset);
    }

    private static List<Long> numbers(Object value) {
        Object tuple = value instanceof Instance size && nameOf(size).equals("torch.Size") && !size.arguments.isEmpty()
                ? size.arguments.getFirst()
                : value;
        if (tuple instanceof List<?> items && items.stream().allMatch(Long.class::isInstance)) {
            return items.stream().map(Long.class::cast).toList();
        }
        throw FileException.damaged("a tensor's shape is not whole numbers");
    }
}
