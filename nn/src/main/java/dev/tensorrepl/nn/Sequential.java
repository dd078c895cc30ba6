package dev.tensorrepl.nn;

import dev.tensorrepl.nn.ops.Bridge;
import dev.tensorrepl.tensor.Tensor;
import dev.tensorrepl.tensor.core.OpScope;
import dev.tensorrepl.tensor.core.TensorImpl;
import java.util.Iterator;
import java.util.List;

/** Layers one after the other, as PyTorch's {@code nn.Sequential}. */
public final class Sequential extends Layer implements Iterable<Layer> {
    private final List<Layer> layers;

    /** Chains layers, whose keys in a state dict are their positions. */
    public Sequential(Layer... layers) {
        this(List.of(layers));
    }

    /** Chains layers, whose keys in a state dict are their positions. */
    public Sequential(List<? extends Layer> layers) {
        this.layers = List.copyOf(layers);
    }

    /** The layer at a position. */
    public Layer get(int index) {
        return layers.get(index);
    }

    /** The number of layers. */
    public int size() {
        return layers.size();
    }

    /** Goes through the layers in order. */
    @Override
    public Iterator<Layer> iterator() {
        return layers.iterator();
    }

    /** Gives each result to the next layer. */
    @Override
    public Tensor forward(Tensor x) {
        return pass(x, input -> {
            TensorImpl current = TensorImpl.argument("Sequential", input).retain();
            try {
                for (Layer layer : layers) {
                    TensorImpl last = current;
                    current = OpScope.call(() -> Bridge.call("Sequential", layer, FORWARD, last, layer::forward)
                            .retain());
                    last.release();
                }
            } finally {
                OpScope.current().own(current);
            }
            return current.copyOrBorrowed(input);
        });
    }

    @Override
    String keyOf(String field) {
        return "";
    }
}
