package dev.tensorrepl.holders;

import java.lang.reflect.Field;
import java.util.List;
import java.util.Optional;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/** What a search is told about the program: where to start, what to look for, and what to pass over. */
public interface HeapModel {
    /** Passes on each root with its value. The search adds static fields, threads and system properties itself. */
    void forEachRoot(BiConsumer<Root, @Nullable Object> action);

    /** The number of the target that an object is, or 0 if it is none. */
    long targetId(Object object);

    /** For a class that is not the JDK's. */
    Origin originOf(Class<?> type);

    /** False only if no object of a class is a target, or is described. A search passes over what leads to none. */
    default boolean mayBeTarget(Class<?> type) {
        return true;
    }

    /** The field that has a target's number, by which a heap dump shows it. Without one, no dump is taken. */
    default Optional<Field> targetIdField() {
        return Optional.empty();
    }

    /** Null for an object that is to be read by its fields. */
    default @Nullable Description describe(Object object) {
        return null;
    }

    /** The classes whose static fields and stack frames are known to the search. */
    default List<Class<?>> loadedClasses() {
        return List.of();
    }

    /** A class's name as the user knows it. */
    default String nameOf(Class<?> type) {
        return type.getName();
    }

    /** Whether code that the user types can use all that is not private in a class, by its simple name. */
    default boolean isInUsersPackage(Class<?> type) {
        return false;
    }

    /** Whether the reader of a report can change a class's source, so that advice may name its private fields. */
    default boolean isEditable(Class<?> type) {
        return false;
    }

    /** A line of the user's code, as the user knows it. */
    default String locate(StackTraceElement frame) {
        return frame.getClassName() + "." + frame.getMethodName();
    }

    /** The thread that runs what the user types. Its stack is not searched. */
    default Thread usersThread() {
        return Thread.currentThread();
    }

    /** Called often, so that it can stop the search by throwing. */
    default void checkInterrupt() {}
}
