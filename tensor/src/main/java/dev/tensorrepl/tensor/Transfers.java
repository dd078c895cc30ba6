package dev.tensorrepl.tensor;

import java.lang.foreign.MemorySegment;
import java.util.Arrays;

/** Copies from one device to another. */
final class Transfers {
    private Transfers() {}

    /** The tensor itself if it is there already. */
    static Tensor to(String op, Tensor x, Device device) {
        Device origin = x.open(op).device();
        if (origin.equals(device)) {
            return x;
        }
        Tensor result = Tensor.allocate(op, device, x.dtype, x.layout.shape);
        try (Scratch scratch = new Scratch(op)) {
            Tensor dense = x.layout.isDense() ? x : scratch.copy(x, x.dtype);
            try (var _ = new Pins(op, dense, result)) {
                if (origin.isHost()) {
                    device.backend.write(onHost(dense), result.address());
                } else if (device.isHost()) {
                    origin.backend.read(dense.address(), onHost(result));
                } else {
                    device.backend.copyFrom(origin.backend, dense.address(), result.address(), x.nbytes());
                }
            }
        }
        return Autograd.link(op, result, x, (grad, _) -> to(op, grad, origin));
    }

    /** As in PyTorch, a tensor on the host that has no dimensions goes with tensors anywhere, like a number. */
    static void gatherSingles(String op, Term[] terms) {
        for (Term term : terms) {
            if (term instanceof Tensor away && !away.device().isHost()) {
                Arrays.setAll(
                        terms,
                        k -> terms[k] instanceof Tensor single
                                        && single.device().isHost()
                                        && single.layout.rank() == 0
                                ? to(op, single, away.device())
                                : terms[k]);
                return;
            }
        }
    }

    @SuppressWarnings("restricted")
    private static MemorySegment onHost(Tensor dense) {
        return MemorySegment.ofAddress(dense.address()).reinterpret(dense.nbytes());
    }
}
