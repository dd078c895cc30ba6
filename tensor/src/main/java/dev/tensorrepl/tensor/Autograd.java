package dev.tensorrepl.tensor;

import static java.util.Objects.requireNonNull;

import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Records the graphs that {@link Backward} walks. */
final class Autograd {
    /** For an input whose gradient is the result's. */
    static final Step.Derivative SAME = (grad, _) -> grad;

    private static final ScopedValue<Boolean> PAUSED = ScopedValue.newInstance();

    private Autograd() {}

    static <T extends @Nullable Object> T paused(Supplier<T> code) {
        return ScopedValue.where(PAUSED, true).call(code::get);
    }

    /** Whether what is computed from a term now has to be recorded. */
    static boolean tracks(Term term) {
        return term instanceof Tensor tensor && tensor.lineage.step != null && isRecording();
    }

    static boolean isRecording() {
        return !PAUSED.isBound();
    }

    /** Notes that a fresh result depends on an input, if that needs a gradient. Returns the result. */
    static Tensor link(String op, Tensor result, Tensor input, Step.Derivative derivative, Tensor... saved) {
        if (tracks(input) && result.dtype.isFloatingPoint()) {
            Step step = result.lineage.step == null ? new Step(op, result) : result.lineage.step;
            step.link(requireNonNull(input.lineage.step), input.place, derivative, saved);
            result.lineage.step = step;
        }
        return result;
    }

    /** Notes that a tensor, which may be a view, now has the values of a source. */
    static void overwritten(String op, Tensor target, Term source, boolean derived) {
        if (!(tracks(target) || tracks(source)) || !target.dtype.isFloatingPoint()) {
            return;
        }
        Step step = new Step(op, target);
        Step before = target.lineage.step;
        Layout place = target.place;
        Layout whole = step.whole;
        if (before != null && (!derived || place.count < whole.count)) {
            step.link(before, whole, (grad, _) -> {
                Tensor rest = Copies.copy(op, grad, whole);
                Copies.fill(op, rest.alias(place), Literal.of(0));
                return rest;
            });
        }
        if (source instanceof Tensor tensor && tensor.lineage.step != null) {
            step.link(tensor.lineage.step, tensor.place, (grad, _) -> {
                return (grad.layout.equalsInMemory(whole) ? grad : Copies.copy(op, grad, whole)).alias(place);
            });
        }
        target.lineage.step = step;
    }

    static void requireNoLeaf(String op, Tensor target) {
        if (tracks(target) && requireNonNull(target.lineage.step).isLeaf()) {
            throw new IllegalStateException(
                    op + ": this tensor collects a gradient, so it can be changed only inside noGrad(() -> ...)");
        }
    }

    static Tensor setRequired(Tensor x, boolean required) {
        if (required == (x.open("requiresGrad_").lineage.step != null)) {
            return x;
        }
        if (!required && leaf(x) == null) {
            throw new IllegalStateException(
                    "requiresGrad_: this tensor was computed from one that needs a gradient; use detach()");
        }
        Promotion.requireFloat("requiresGrad_", x);
        x.startLineage();
        x.lineage.step = required ? new Step(null, x) : null;
        return x;
    }

    static @Nullable Tensor grad(Tensor x) {
        Step leaf = leaf(x);
        if (leaf == null && x.lineage.step != null) {
            throw new IllegalStateException(
                    "grad: this tensor was computed, and only those marked with requiresGrad_() keep a"
                            + " gradient; update parameters in place, as with noGrad(() -> w.sub_(step))");
        }
        return leaf == null ? null : leaf.grad;
    }

    static void dropGrad(Tensor x) {
        Step leaf = leaf(x);
        if (leaf != null) {
            leaf.grad = null;
        }
    }

    /** Null unless this is the very tensor that was marked, and no view of it. */
    @SuppressWarnings("ReferenceEquality")
    static @Nullable Step leaf(Tensor x) {
        Step step = x.lineage.step;
        return step != null && step.isLeaf() && x.place == step.whole ? step : null;
    }
}
