package dev.tensorrepl.tensor.files;

import dev.tensorrepl.tensor.core.TensorImpl;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;

/** The tensors read so far from a file that has many. Closing this frees them, unless they were handed over. */
final class LoadedTensors implements AutoCloseable {
    private final Map<String, TensorImpl> tensors = new HashMap<>();

    void add(String name, TensorImpl tensor) {
        tensors.put(name, tensor);
    }

    Map<String, TensorImpl> handOver(Collection<String> namesInOrder) {
        Map<String, TensorImpl> ordered = new LinkedHashMap<>();
        namesInOrder.forEach(name -> ordered.put(name, tensors.remove(name)));
        return ordered;
    }

    @Override
    public void close() {
        tensors.values().forEach(TensorImpl::close);
    }
}
