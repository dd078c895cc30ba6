package dev.tensorrepl.attach;

/**
 * What a report is to work out.
 *
 * @param path the one path to look at, or nothing for the whole JVM
 * @param fixes for how many of the largest findings to look for a fix
 */
public record Question(String path, int fixes) {
    public static final Question SIZES = new Question("", 0);

    /** A holder that grows may be small, so this has fixes for all. */
    public static final Question EVERYTHING = new Question("", Integer.MAX_VALUE);
}
