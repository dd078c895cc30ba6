package dev.tensorrepl.tensor;

import static java.util.Objects.requireNonNull;

import dev.tensorrepl.common.Words;
import dev.tensorrepl.tensor.backend.Backend;
import dev.tensorrepl.tensor.core.Autograd;
import dev.tensorrepl.tensor.core.GradFunction;
import dev.tensorrepl.tensor.core.Layout;
import dev.tensorrepl.tensor.core.TensorImpl;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * An op of your own with its gradient, as PyTorch's {@code autograd.Function}. Neither half is recorded, so the graph
 * holds only what {@link Context#save} was given.
 *
 * {@snippet :
 * class Cube extends AutogradFunction {
 *     protected Tensor forward(Context context, Tensor... inputs) {
 *         context.save(inputs[0]);
 *         return inputs[0].pow(3);
 *     }
 *     protected List<Tensor> backward(Context context, Tensor grad) {
 *         return List.of(context.saved(0).square().mul(3).mul(grad));
 *     }
 * }
 * var y = new Cube().apply(x);
 * }
 */
public abstract class AutogradFunction {
    /** What one call passes from its forward half to its backward half. */
    public static final class Context {
        private final List<Boolean> needsGrad;
        private final List<Tensor> saved;

        private Context(List<Boolean> needsGrad, List<Tensor> saved) {
            this.needsGrad = needsGrad;
            this.saved = saved;
        }

        /** Keeps tensors until {@code backward()} has used them, which fails if they were changed meanwhile. */
        public void save(Tensor... tensors) {
            for (Tensor tensor : tensors) {
                saved.add(Tensor.wrap(
                        TensorImpl.argument("save", TensorImpl.unwrap(tensor)).detach()));
            }
        }

        /** A tensor that was saved, counted from 0. */
        public Tensor saved(int index) {
            if (index < 0 || index >= saved.size()) {
                throw new IllegalArgumentException(
                        "saved: there is no tensor " + index + ", since forward saved " + saved.size());
            }
            return saved.get(index);
        }

        /** Whether an input needs its gradient. */
        public boolean needsGrad(int input) {
            return needsGrad.get(input);
        }
    }

    /** Only subclasses call this. */
    protected AutogradFunction() {}

    /** Computes the result, and leaves the inputs unchanged. */
    protected abstract Tensor forward(Context context, Tensor... inputs);

    /** Takes the result's gradient, and leaves it unchanged. Returns a gradient in the shape of each input, or null for none. */
    protected abstract List<? extends @Nullable Tensor> backward(Context context, Tensor grad);

    /** Runs the op, and records it if an input needs a gradient. */
    public final Tensor apply(Tensor... inputs) {
        return Tensor.op(() -> record(inputs));
    }

    private TensorImpl record(Tensor... inputs) {
        List<TensorImpl> impls = Stream.of(inputs)
                .map(input -> TensorImpl.argument(name(), TensorImpl.unwrap(input)))
                .toList();
        Context context = new Context(impls.stream().map(Autograd::tracks).toList(), new ArrayList<>());
        Tensor result = unrecorded("forward", "an input", impls, () -> forward(context, inputs));
        Call call = new Call(
                this,
                context.needsGrad,
                impls.stream().map(input -> input.layout).toList(),
                impls.stream().map(input -> input.device).toList());
        // Detached, since it may be an input, or any other tensor with a history of its own.
        TensorImpl fresh = TensorImpl.argument(name() + ".forward", TensorImpl.unwrap(result))
                .detach();
        return Autograd.record(
                name(), fresh, impls, call, TensorImpl.unwrapAll(context.saved).toArray(TensorImpl[]::new));
    }

    private record Call(AutogradFunction function, List<Boolean> needsGrad, List<Layout> shapes, List<Backend> devices)
            implements GradFunction {
        @Override
        public List<@Nullable TensorImpl> gradients(TensorImpl grad, TensorImpl[] saved) {
            Context context = new Context(needsGrad, Tensor.wrapAll(List.of(saved)));
            List<? extends @Nullable Tensor> given = function.unrecorded(
                    "backward",
                    "its gradient",
                    List.of(grad),
                    () -> function.backward(context, Tensor.wrap(grad.detach())));
            if (given.size() != shapes.size()) {
                throw fault("gave " + Words.count(given.size(), "gradient") + " for "
                        + Words.count(shapes.size(), "input") + "; give null for none");
            }
            List<@Nullable TensorImpl> gradients = new ArrayList<>();
            for (Tensor gradient : given) {
                gradients.add(gradient == null ? null : checked(TensorImpl.unwrap(gradient), gradients.size()));
            }
            return gradients;
        }

        @Override
        public boolean isUsers() {
            return true;
        }

        private TensorImpl checked(TensorImpl gradient, int input) {
            if (!Arrays.equals(gradient.layout.shape, shapes.get(input).shape)
                    || !gradient.device.equals(devices.get(input))) {
                throw fault("gave a gradient " + gradient.layout + " on " + gradient.device.name() + " for input "
                        + input + ", which is " + shapes.get(input) + " on "
                        + devices.get(input).name());
            }
            return gradient.open(function.name() + ".backward").detach();
        }

        private IllegalStateException fault(String what) {
            return new IllegalStateException(function.name() + ".backward: " + what);
        }
    }

    /** A write to one of the tensors would make other gradients wrong in silence. */
    private <T> T unrecorded(String half, String what, List<TensorImpl> unchanged, Supplier<T> code) {
        List<Integer> writes =
                unchanged.stream().map(tensor -> tensor.buffer.writes()).toList();
        T result = requireNonNull(Autograd.paused(code), () -> name() + "." + half + ": it returned null");
        if (!writes.equals(
                unchanged.stream().map(tensor -> tensor.buffer.writes()).toList())) {
            throw new IllegalStateException(
                    name() + "." + half + ": it changed " + what + " in place; work on a copy()");
        }
        return result;
    }

    private String name() {
        return getClass().isAnonymousClass() ? "AutogradFunction" : getClass().getSimpleName();
    }
}
