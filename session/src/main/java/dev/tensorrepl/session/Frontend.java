package dev.tensorrepl.session;

/** Where a session sends what the user should see. Printed output goes to the standard streams instead. */
public interface Frontend {
    /** What a magic shows. */
    void show(Display display);

    /** The value of an expression written without a semicolon, and the name that it goes by. */
    void result(String name, String value);

    /** The value of a variable that was declared without a semicolon. */
    void initialized(String name, String value);

    /** Confirms another declaration that was written without a semicolon, or that cannot be used yet. */
    void declared(String summary);

    /** A side effect that the user may not expect. */
    void notice(String message);

    void failed(CellFailure failure);
}
