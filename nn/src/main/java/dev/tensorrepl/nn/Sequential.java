package dev.tensorrepl.nn;

import static dev.tensorrepl.tensor.core.TensorImpl.unwrap;

import dev.tensorrepl.nn.ops.Bridge;
import dev.tensorrepl.tensor.Tensor;
import dev.tensorrepl.tensor.core.OpScope;
import dev.tensorrepl.tensor.core.TensorImpl;
import java.util.List;

/** Layers one after the other, as PyTorch's {@code nn.Sequential}. */
public final class Sequential extends Layer {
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

    /** Gives each result to the next layer. */
    @Override
    public Tensor forward(Tensor x) {
        return pass(() -> {
            TensorImpl current = TensorImpl.argument("Sequential", unwrap(x)).retain();
            try {
                for (Layer layer : layers) {
                    TensorImpl input = current;
                    current = OpScope.call(() -> Bridge.call("Sequential", layer, FORWARD, input, layer::forward)
                            .retain());
                    input.release();
                }
            } finally {
                OpScope.current().own(current);
            }
            return current.copyOrBorrowed(unwrap(x));
        });
    }

    @Override
    String keyOf(String field) {
        return "";
    }
}
