package dev.tensorrepl.tensor.backend;

import java.util.List;
import java.util.Optional;

/** The devices of one kind besides the host, found by {@link ServiceLoader}. */
public interface Accelerators {
    /**
     * What a device is, and its memory at this moment.
     *
     * @param name such as {@code cuda:0}
     */
    record Description(String name, String model, long free, long total) {}

    /** Why none can be used and what to do, in one line. Empty if some can. */
    Optional<String> problem();

    List<Description> describe();

    /** Throws an {@link IllegalArgumentException} with one line for the user if the device cannot be used. */
    Backend open(int index);
}
