package dev.tensorrepl.memory;

/** A device has no room for a tensor. Nothing was changed, and everything remains usable. */
public final class OutOfDeviceMemoryException extends RuntimeException {
    private static final long serialVersionUID = 1;

    /** For a backend whose own libraries have run out. */
    public OutOfDeviceMemoryException(String message) {
        super(message);
    }
}
