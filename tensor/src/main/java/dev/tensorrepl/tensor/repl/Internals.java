package dev.tensorrepl.tensor.repl;

import static dev.tensorrepl.tensor.core.TensorImpl.unwrap;

import dev.tensorrepl.tensor.Device;
import dev.tensorrepl.tensor.Tensor;
import dev.tensorrepl.tensor.backend.Backend;
import dev.tensorrepl.tensor.core.Backends;
import java.util.List;

/** What a REPL needs to see of tensors and devices. */
public final class Internals {
    private Internals() {}

    public static boolean isClosed(Tensor tensor) {
        return unwrap(tensor).isClosed();
    }

    public static Backend backend(Device device) {
        return Backends.named(device.toString());
    }

    public static Device defaultDevice() {
        return Device.of(Backends.defaultDevice().name());
    }

    /** Returns the devices that are open, with the host first. */
    public static List<Device> openDevices() {
        return Backends.opened().stream()
                .map(backend -> Device.of(backend.name()))
                .toList();
    }
}
