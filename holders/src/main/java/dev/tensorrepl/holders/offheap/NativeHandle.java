package dev.tensorrepl.holders.offheap;

/**
 * What a report knows of an object through which a program uses native memory.
 *
 * @param api the public type by which a statement can use it
 * @param call the statement that frees its memory, with {@code %1$s} for the object; empty if there is none
 * @param carefulCall the same for an object that may be met twice, or that has been retained
 * @param users by its own count; 0 if that cannot be read
 * @param seen how much of its block it gives access to
 * @param thread the id of the only thread that may make the call, or 0
 */
public record NativeHandle(Class<?> api, String call, String carefulCall, int users, long seen, long thread) {
    static final long ALL = Long.MAX_VALUE;

    NativeHandle(Class<?> api, long seen) {
        this(api, "", "", 1, seen, 0);
    }

    /** Such as {@code close()}. */
    public String method() {
        return call.replace("%1$s.", "");
    }
}
