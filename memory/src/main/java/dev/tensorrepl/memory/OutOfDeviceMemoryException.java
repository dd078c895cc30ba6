package dev.tensorrepl.memory;

/** A device has no room for a tensor. Nothing was changed, and everything remains usable. */
public final class OutOfDeviceMemoryException extends RuntimeException {
    private static final long serialVersionUID = 1;

    /** A backend uses this when its own libraries have run out of memory. */
    public OutOfDeviceMemoryException(String message) {
        super(message);
    }
}
