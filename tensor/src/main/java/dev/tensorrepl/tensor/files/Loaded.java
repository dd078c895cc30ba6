package dev.tensorrepl.tensor.files;

import dev.tensorrepl.tensor.Tensor;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;

/** The tensors read so far from a file that has many. Closing this frees them, unless they were handed over. */
final class Loaded implements AutoCloseable {
    private final Map<String, Tensor> tensors = new HashMap<>();

    void add(String name, Tensor tensor) {
        tensors.put(name, tensor);
    }

    Map<String, Tensor> handOver(Collection<String> namesInOrder) {
        Map<String, Tensor> ordered = new LinkedHashMap<>();
        namesInOrder.forEach(name -> ordered.put(name, tensors.remove(name)));
        return ordered;
    }

    @Override
    public void close() {
        tensors.values().forEach(Tensor::close);
    }
}
