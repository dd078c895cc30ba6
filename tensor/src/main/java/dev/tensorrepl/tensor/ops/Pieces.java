package dev.tensorrepl.tensor.ops;

import dev.tensorrepl.tensor.core.Layout;
import dev.tensorrepl.tensor.core.OpScope;
import dev.tensorrepl.tensor.core.TensorImpl;
import java.util.List;
import java.util.function.BiConsumer;

/** Works through large tensors in pieces, so that an op's scratch memory is that of one piece. */
final class Pieces {
    private static final long ON_THE_HOST = 1 << 14;
    private static final long ON_A_GPU = 1 << 22;

    private Pieces() {}

    /** How many elements are worth starting kernels for. */
    static long size(TensorImpl x) {
        return x.device.isAccelerator() ? ON_A_GPU : ON_THE_HOST;
    }

    /**
     * Passes on like pieces of an input and an output, unseen by autograd. They are cut along leading dimensions.
     *
     * @param most the elements of the input in a piece; at least those of the dimensions in which the two differ
     */
    static void forEach(TensorImpl input, TensorImpl output, long most, BiConsumer<TensorImpl, TensorImpl> action) {
        if (input.layout.count <= most) {
            OpScope.run(() -> action.accept(input, output));
            return;
        }
        List<Layout> inputs = input.layout.halves();
        List<Layout> outputs = output.layout.halves();
        for (int k = 0; k < inputs.size(); k++) {
            Layout from = inputs.get(k);
            Layout to = outputs.get(k);
            OpScope.run(() -> forEach(input.alias(from), output.alias(to), most, action));
        }
    }
}
