package dev.tensorrepl.tensor;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.tensorrepl.tensor.backend.Backend;
import dev.tensorrepl.tensor.core.Backends;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** Where a tensor's memory is. There is one instance for each device. */
public final class Device {
    private static final Map<String, Device> KNOWN = new ConcurrentHashMap<>();
    static final Device CPU = of("cpu");

    final Backend backend;
    private final String name;

    private Device(String name) {
        this.name = name;
        this.backend = Backends.named(name);
    }

    /**
     * The device called {@code cpu}, {@code meta}, {@code cuda} or {@code cuda:N}.
     *
     * @throws IllegalArgumentException if there is no such device here
     */
    public static Device of(String name) {
        String full = name.equals("cuda") ? "cuda:0" : name;
        Device known = KNOWN.get(full);
        if (known != null) {
            return known;
        } else if (!full.matches("cpu|meta|cuda:(0|[1-9]\\d{0,8})")) {
            throw new IllegalArgumentException("there is no device '" + name + "'; write cpu, meta, cuda or cuda:N");
        }
        Device made = new Device(full);
        return requireNonNullElse(KNOWN.putIfAbsent(full, made), made);
    }

    /** Checks a device that a user passed. */
    static Backend unwrap(Device device) {
        return requireNonNull(device, "the device is null").backend;
    }

    /** The name that {@link #of} takes. */
    @Override
    public String toString() {
        return name;
    }
}
