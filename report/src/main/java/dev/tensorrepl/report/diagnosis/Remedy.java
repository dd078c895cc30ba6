package dev.tensorrepl.report.diagnosis;

import static java.util.Objects.requireNonNull;

import dev.tensorrepl.holders.Edge;
import dev.tensorrepl.holders.Node;
import dev.tensorrepl.holders.heap.Description;
import dev.tensorrepl.report.Fix;
import dev.tensorrepl.report.TensorInfo;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A call that frees memory. */
enum Remedy {
    COPY(Fix.Loss.NOTHING),
    DETACH(Fix.Loss.GRAPH),
    ZERO_GRAD(Fix.Loss.GRADIENTS),
    /** Only for native memory, as the others are only for tensors, apart from a copy. */
    CLOSE(Fix.Loss.DATA);

    final Fix.Loss loss;

    Remedy(Fix.Loss loss) {
        this.loss = loss;
    }

    /** The reference out of a tensor that the call does away with. */
    Optional<Edge> severs(Node tensor) {
        return out(tensor, this == COPY ? null : this == DETACH ? TensorInfo.GRAPH : TensorInfo.GRADIENT);
    }

    /** Notes what the call leaves and makes. */
    void simulate(Node tensor, FixSimulation simulation) {
        switch (this) {
            case COPY -> {
                simulation.allocateCopy((TensorInfo) requireNonNull(tensor.summary()));
                out(tensor, TensorInfo.GRAPH).ifPresent(edge -> simulation.keep(edge.target));
            }
            case DETACH -> simulation.keep(tensor.target());
            case ZERO_GRAD -> severs(tensor).ifPresent(edge -> simulation.cut.addAll(edge.target.edges()));
            case CLOSE -> throw new IllegalArgumentException("a tensor is not closed by a fix");
        }
    }

    private static Optional<Edge> out(Node tensor, Description.@Nullable Link link) {
        return tensor.edges().stream()
                .filter(edge -> Objects.equals(edge.link, link))
                .findFirst();
    }
}
