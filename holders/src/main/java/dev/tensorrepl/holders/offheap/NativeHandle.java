package dev.tensorrepl.holders.offheap;

/**
 * What a report knows of an object through which a program uses native memory.
 *
 * @param api the name of the public type by which a statement can use it
 * @param call the statement that frees its memory, with {@code %1$s} for the object; empty if there is none
 * @param carefulCall the same for an object that may be met twice, or that has been retained
 * @param users how many users it counts, or 0 if that cannot be read
 * @param seen how much of its block it gives access to
 * @param thread the id of the only thread that may make the call, or 0
 */
public record NativeHandle(String api, String call, String carefulCall, int users, long seen, long thread) {
    static final long ALL = Long.MAX_VALUE;

    NativeHandle(Class<?> api, long seen) {
        this(api.getName(), "", "", 1, seen, 0);
    }

    public String apiSimpleName() {
        return api.replaceFirst(".*[.$]", "");
    }

    /** Returns the call without its receiver, such as {@code close()}. */
    public String method() {
        return call.replace("%1$s.", "");
    }
}
