package dev.tensorrepl.report.view;

import static java.util.Comparator.comparingLong;
import static java.util.Objects.requireNonNull;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.display.Display;
import dev.tensorrepl.memory.Peak;
import dev.tensorrepl.report.trace.Cursor;
import dev.tensorrepl.report.trace.Line;
import dev.tensorrepl.report.trace.Recording;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/** Memory over a trace of any length, in a fixed number of columns. Each shows the highest moment in it. */
public final class TraceChart {
    private static final int COLUMNS = 400;
    private static final int MAX_LINES = 7;

    private final Recording recording;
    private final List<Long> reserved = new ArrayList<>();
    private final List<Long> requested = new ArrayList<>();

    /** For each column, how many events have passed at its highest moment. */
    private final List<Integer> tops = new ArrayList<>();

    public TraceChart(Recording recording) {
        this.recording = recording;
        int states = recording.trace().length() + 1;
        int columns = Math.min(COLUMNS, states);
        Cursor cursor = new Cursor(recording);
        for (int column = 0; column < columns; column++) {
            reserved.add(0L);
            requested.add(-1L);
            tops.add(0);
            for (int passed = (int) ((long) column * states / columns);
                    passed < (column + 1L) * states / columns;
                    passed++) {
                reserved.set(
                        column,
                        Math.max(reserved.getLast(), cursor.advanceTo(passed).reserved()));
                if (cursor.requested() > requested.getLast()) {
                    requested.set(column, cursor.requested());
                    tops.set(column, passed);
                }
            }
        }
    }

    public Display display() {
        return Display.group(
                Display.text(recording.device() + ": peak " + Bytes.format(Collections.max(requested)) + " alive; peak "
                        + Bytes.format(Collections.max(reserved)) + " reserved"),
                RecordingView.caveat(recording),
                byLine());
    }

    /** The curves in the form of a session's timeline, as if the trace were one cell. */
    public Json json() {
        return Json.about(recording.device())
                .with(
                        "cells",
                        List.of(new Json()
                                .with("cell", 1)
                                .with("allocated", requested)
                                .with("reserved", reserved)));
    }

    /** Stacked by the lines that hold most at some time, with the steadiest at the bottom. */
    Display byLine() {
        Cursor cursor = new Cursor(recording);
        Map<Line, long[]> held = new HashMap<>();
        for (int column = 0; column < tops.size(); column++) {
            for (Peak.Part part : cursor.advanceTo(tops.get(column)).alive()) {
                held.computeIfAbsent(((Line) requireNonNull(part.madeAt())).alone(), _ -> new long[tops.size()])[
                                column] +=
                        part.size();
            }
        }
        List<Map.Entry<Line, long[]>> largest = held.entrySet().stream()
                .sorted(comparingLong(
                        line -> -LongStream.of(line.getValue()).max().orElse(0)))
                .limit(MAX_LINES)
                .sorted(comparingLong(line -> -LongStream.of(line.getValue())
                        .filter(bytes -> bytes > 0)
                        .count()))
                .toList();
        List<Display.Series> series = new ArrayList<>();
        long[] sums = new long[tops.size()];
        for (Map.Entry<Line, long[]> line : largest) {
            Arrays.setAll(sums, column -> sums[column] + line.getValue()[column]);
            series.add(new Display.Series(
                    line.getKey().label(), LongStream.of(sums).boxed().toList()));
        }
        if (held.size() > largest.size()) {
            series.add(new Display.Series("other places", requested));
        }
        series.add(new Display.Series("reserved", reserved));
        return chart(series.reversed());
    }

    private Display chart(List<Display.Series> series) {
        return recording.trace().length() == 0 || Collections.max(reserved) == 0
                ? Display.text("There is no trace to draw.")
                : new Display.Chart(
                        series,
                        "trace",
                        IntStream.range(0, 4)
                                .mapToObj(quarter -> new Display.Mark(quarter * tops.size() / 4, 25 * quarter + "%"))
                                .toList(),
                        Bytes::format);
    }
}
