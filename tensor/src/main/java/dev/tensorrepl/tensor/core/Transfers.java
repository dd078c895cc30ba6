package dev.tensorrepl.tensor.core;

import dev.tensorrepl.tensor.backend.Backend;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;

/** Copies from one device to another. */
public final class Transfers {
    private Transfers() {}

    /** The tensor itself if it is there already. */
    public static TensorImpl to(String op, TensorImpl x, Backend device) {
        Backend origin = x.open(op).device;
        if (origin.equals(device)) {
            return x;
        }
        if (device.hasElements()) {
            x.withValues(op);
        }
        TensorImpl result = TensorImpl.allocate(op, device, x.dtype, x.layout.shape);
        OpScope.run(() -> {
            TensorImpl dense = x.layout.isDense() ? x : Copies.copy(op, x, x.dtype);
            try (var _ = new Pins(op, dense, result)) {
                if (origin.isHost()) {
                    device.write(onHost(dense), result.address());
                } else if (device.isHost()) {
                    origin.read(dense.address(), onHost(result));
                } else {
                    device.copyFrom(origin, dense.address(), result.address(), x.nbytes());
                }
            }
        });
        return Autograd.link(op, result, x, (grad, _) -> to(op, grad, origin));
    }

    /** As in PyTorch, a tensor on the host that has no dimensions goes with tensors anywhere, like a number. */
    public static void gatherSingles(String op, Term[] terms) {
        for (Term term : terms) {
            if (term instanceof TensorImpl away && !away.device.isHost()) {
                Arrays.setAll(
                        terms,
                        k -> terms[k] instanceof TensorImpl single
                                        && single.device.isHost()
                                        && single.layout.rank() == 0
                                ? to(op, single, away.device)
                                : terms[k]);
                return;
            }
        }
    }

    @SuppressWarnings("restricted")
    private static MemorySegment onHost(TensorImpl dense) {
        return MemorySegment.ofAddress(dense.address()).reinterpret(dense.nbytes());
    }
}
