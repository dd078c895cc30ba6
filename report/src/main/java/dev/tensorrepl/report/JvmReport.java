package dev.tensorrepl.report;

import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.stream.Stream;

/**
 * Who holds the memory of another JVM, which runs or has written a heap dump. It has none of that program's data.
 *
 * @param source such as {@code process 4711}, or a file's name
 * @param java its version, or nothing
 * @param heap empty if there was no dump, and so no holders
 * @param methods how the figures were got, in sentences, for a reader who asks for everything
 */
public record JvmReport(
        String source,
        OptionalLong pid,
        String java,
        ProcessReport process,
        Optional<LiveObjects> heap,
        Optional<Failure> failure,
        Optional<Growth> growth,
        List<String> methods) {
    /** The objects that a collection would leave. */
    public record LiveObjects(long bytes, long count) {}

    /**
     * The thread that ran out of memory.
     *
     * @param place its innermost call in the program's own code
     */
    public record Failure(String thread, String place, List<String> stack) {}

    /**
     * What has risen since an earlier moment.
     *
     * @param span such as {@code in 60 s}
     * @param total the change of RSS, or for dumps of the live objects
     * @param rises findings whose bytes are the rise, the largest first
     * @param least the smallest rise that was looked for
     */
    public record Growth(String span, long total, List<Finding> rises, long least) {}

    public JvmReport with(ProcessReport other) {
        return new JvmReport(source, pid, java, other, heap, failure, growth, methods);
    }

    public JvmReport with(Growth rise) {
        return new JvmReport(source, pid, java, process, heap, failure, Optional.of(rise), methods);
    }

    public JvmReport withNote(String note) {
        return with(process.withNote(note));
    }

    public JvmReport withMethod(String sentence) {
        return new JvmReport(
                source,
                pid,
                java,
                process,
                heap,
                failure,
                growth,
                Stream.concat(methods.stream(), Stream.of(sentence)).toList());
    }

    public Ledger ledger() {
        return process.ledger().orElseThrow();
    }

    /** Returns RSS, or for a dump the bytes of the live objects. */
    public long total() {
        return pid.isPresent() ? ledger().total().bytes() : heap.orElseThrow().bytes();
    }
}
