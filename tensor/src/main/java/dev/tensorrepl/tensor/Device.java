package dev.tensorrepl.tensor;

/** Where a tensor's memory is. There is one instance for each device. */
public final class Device {
    static final Device CPU = new Device("cpu");

    private final String name;

    private Device(String name) {
        this.name = name;
    }

    /**
     * The device called {@code cpu}, {@code cuda} or {@code cuda:N}.
     *
     * @throws IllegalArgumentException if there is no such device here
     */
    public static Device of(String name) {
        if (name.equals(CPU.name)) {
            return CPU;
        }
        throw new IllegalArgumentException(
                name.matches("cuda(:\\d+)?")
                        ? name + " is not available: this build has no CUDA backend"
                        : "there is no device '" + name + "'; write cpu, cuda or cuda:N");
    }

    /** The name that {@link #of} takes. */
    @Override
    public String toString() {
        return name;
    }
}
