package dev.tensorrepl.tensor.backend;

import static java.util.Objects.requireNonNull;

import dev.tensorrepl.tensor.Device;
import dev.tensorrepl.tensor.Tensors;
import dev.tensorrepl.tensor.cpu.CpuBackend;

/** The devices of this process, and the backend of each. */
public final class Backends {
    private static final Backend CPU = new CpuBackend();

    private Backends() {}

    /** Where new tensors go. */
    public static Device defaultDevice() {
        return Tensors.cpu();
    }

    public static Backend of(Device device) {
        requireNonNull(device, "the device is null");
        return CPU;
    }
}
