package dev.tensorrepl.cuda;

/** A failure of the driver or of one of CUDA's libraries. Its message is for the user. */
final class CudaException extends IllegalStateException {
    private static final long serialVersionUID = 1;

    CudaException(String message) {
        super(message);
    }
}
