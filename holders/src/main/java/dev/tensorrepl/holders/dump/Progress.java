package dev.tensorrepl.holders.dump;

/** Hears how far a long step has come. It is called often, so that it can also stop the work by throwing. */
public interface Progress {
    Progress NONE = (_, _, _) -> {};

    /** The total is negative where it is not known. */
    void report(String step, long done, long total);
}
