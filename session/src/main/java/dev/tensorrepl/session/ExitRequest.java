package dev.tensorrepl.session;

/** Thrown by a command that ends the session. The front end catches it. */
public final class ExitRequest extends RuntimeException {
    private static final long serialVersionUID = 1;

    private final int status;

    public ExitRequest(int status) {
        super(null, null, false, false);
        this.status = status;
    }

    public int status() {
        return status;
    }
}
