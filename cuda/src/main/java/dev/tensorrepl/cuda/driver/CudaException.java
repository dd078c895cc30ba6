package dev.tensorrepl.cuda.driver;

/** A failure of the driver or of one of CUDA's libraries. Its message is for the user. */
public final class CudaException extends IllegalStateException {
    private static final long serialVersionUID = 1;

    public CudaException(String message) {
        super(message);
    }
}
