package dev.tensorrepl.holders;

import java.util.List;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/** A program in this JVM, which also knows its own roots and classes. */
public interface LiveProgram extends HeapModel {
    /** Passes on each root with its value. The search adds static fields, threads and system properties itself. */
    void forEachRoot(BiConsumer<Root, @Nullable Object> action);

    /** Returns the classes whose static fields and stack frames the search should know. */
    default List<Class<?>> loadedClasses() {
        return List.of();
    }

    @Override
    default long usersThread() {
        return Thread.currentThread().threadId();
    }
}
