package dev.tensorrepl.session;

import dev.tensorrepl.display.Display;
import dev.tensorrepl.session.source.CellFailure;
import java.util.List;
import java.util.Optional;

/**
 * Where a session sends what the user should see. Printed output goes to the standard streams instead. Users' code
 * calls the methods for displays from any thread.
 */
public interface Frontend {
    void show(Display display);

    /** Shows something that may be updated. */
    void show(String id, Display display);

    void update(String id, Display display);

    /** Takes away what the running cell has shown so far, where that is possible. */
    void clear();

    /** The value of an expression written without a semicolon, and the name that it goes by. */
    void result(String name, Display value);

    /** The value of a variable that was declared without a semicolon. */
    void initialized(String name, Display value);

    /** Confirms another declaration that was written without a semicolon, or that cannot be used yet. */
    void declared(String summary);

    /** A side effect that the user may not expect. */
    void notice(String message);

    void failed(CellFailure failure);

    /** Whether this draws more than text. */
    default boolean isRich() {
        return false;
    }

    /** This front end's own rendering of a value, as some MIME types or else as it sees fit. */
    default Optional<Display> present(Object value, List<String> types) {
        return Optional.empty();
    }
}
