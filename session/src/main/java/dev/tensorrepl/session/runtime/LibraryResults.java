package dev.tensorrepl.session.runtime;

import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Woven code passes here each object that a library gives it, so that a report can say which line made one that leaked. */
public final class LibraryResults {

    private static volatile Consumer<Object> listener = _ -> {};

    private LibraryResults() {}

    /** There is one listener for the process, which runs on the thread that made the call. */
    public static void setListener(Consumer<Object> next) {
        listener = next;
    }

    public static void got(@Nullable Object result) {
        if (result != null) {
            listener.accept(result);
        }
    }
}
