package dev.tensorrepl.launcher.support;

import static org.assertj.core.api.Assertions.assertThat;

/** A terminal of 24 lines and 100 columns. */
public final class Screen {
    private Screen() {}

    /** Checks that a report fits, and returns it with each run of spaces made two. */
    public static String fitting(String report) {
        assertThat(report.lines()).as(report).hasSizeLessThanOrEqualTo(24).allMatch(line -> line.length() <= 100);
        return report.replaceAll(" {2,}", "  ");
    }
}
