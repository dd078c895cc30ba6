package dev.tensorrepl.report;

import java.util.List;

/**
 * What one look at a source of memory found. Every view of who holds memory starts from this.
 *
 * @param devices a report for each device that was asked about
 * @param process all memory besides tensors
 */
public record Analysis(List<Report> devices, ProcessReport process) {

    /** For a source that knows only an allocator, as a snapshot does. */
    public static Analysis of(List<Report> devices) {
        return new Analysis(devices, ProcessReport.NONE);
    }

    /** The report on the device that was asked about, or on the default one. */
    public Report first() {
        return devices.getFirst();
    }

    public Analysis with(ProcessReport other) {
        return new Analysis(devices, other);
    }
}
