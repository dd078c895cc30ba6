package dev.tensorrepl.tensor;

import java.util.Arrays;

/** Loss functions, and labels. */
final class Losses {
    /** PyTorch's label for a sample that does not count. */
    private static final long IGNORED = -100;

    private Losses() {}

    static Tensor crossEntropy(Tensor logits, Tensor labels) {
        String op = "crossEntropy";
        Layout layout = Tensor.argument(op, logits).beside(op, labels).layout;
        int classes = layout.rank() == 1 ? 0 : 1;
        boolean probabilities = labels.dtype.isFloatingPoint();
        if (layout.rank() == 0
                || labels.dtype == DType.BOOL
                || !Arrays.equals(
                        labels.layout.shape, (probabilities ? layout : layout.without(dim -> dim == classes)).shape)) {
            throw new IllegalArgumentException(
                    op + ": cannot score the logits " + layout + " against the labels " + labels.dtype + labels.layout
                            + "; for logits [n, classes], give n integers, as with to(INT64), or probabilities of that shape");
        }
        Tensor scores = Softmax.logSoftmax(op, logits, classes);
        if (probabilities) {
            return scores.mul(labels).sum(classes).mean().neg();
        }
        Tensor index = labels.to(DType.INT64).unsqueeze(classes);
        if (index.layout.count == 0 || Reduction.MIN.whole(index) != IGNORED) {
            Gathering.requireInRange(op, "label", index, 0, layout.shape[classes]);
            return Gathering.pick(op, scores, classes, index).mean().neg();
        }
        Tensor ignored = index.eq(IGNORED);
        Tensor usable = index.maskedFill(ignored, 0);
        Gathering.requireInRange(op, "label", usable, 0, layout.shape[classes]);
        long counted = index.layout.count - Reduction.SUM.whole(ignored);
        return Gathering.pick(op, scores, classes, usable)
                .maskedFill(ignored, 0)
                .sum()
                .div(-counted);
    }

    static Tensor meanSquaredError(Tensor predictions, Tensor targets) {
        String op = "mseLoss";
        if (!Arrays.equals(Tensor.argument(op, predictions).beside(op, targets).layout.shape, targets.layout.shape)) {
            throw new IllegalArgumentException(op + ": the shapes " + predictions.layout + " and " + targets.layout
                    + " differ; reshape one, since broadcasting would compare every pair");
        }
        return Promotion.requireFloat(op, predictions.sub(targets)).square().mean();
    }

    static Tensor oneHot(Tensor labels, long classes) {
        Gathering.requireInRange(
                "oneHot", "label", Gathering.asIndex("oneHot", Tensor.argument("oneHot", labels)), 0, classes);
        try (Tensor each = Creation.positions("oneHot", labels, classes);
                Tensor hot = labels.unsqueeze(-1).eq(each)) {
            return hot.to(DType.INT64);
        }
    }
}
