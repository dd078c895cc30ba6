package dev.tensorrepl.display;

import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.function.LongFunction;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** What a magic shows. Front ends draw it, and treat every string in it as plain text. */
public sealed interface Display {
    static Display text(String text) {
        return new Text(text);
    }

    /** Prose, which is wrapped to the width that there is. */
    static Display paragraph(String text) {
        return new Paragraph(text);
    }

    /** Shows some parts one below the other. With no parts it shows nothing. */
    static Display group(Display... parts) {
        return new Group(List.of(parts));
    }

    /** Shows some parts with a blank line between them. */
    static Display paragraphs(List<Display> parts) {
        return new Group(parts.stream()
                .flatMap(part -> Stream.of(text(""), part))
                .skip(1)
                .toList());
    }

    /** The indices that one of so many equal parts covers, which are at least one. */
    static IntStream share(int part, int parts, int count) {
        int from = (int) ((long) part * count / parts);
        return IntStream.range(from, Math.max(from + 1, (int) ((part + 1L) * count / parts)));
    }

    /** This display, or for a group the parts that are no groups. */
    default List<Display> leaves() {
        return this instanceof Group group
                ? group.parts().stream().flatMap(part -> part.leaves().stream()).toList()
                : List.of(this);
    }

    /** A value's text, and a form for the front ends that draw more than text. */
    record Rich(String text, Display form) implements Display {}

    /** Content that a front end has rendered itself, by MIME type. */
    record Bundle(String text, Map<String, Object> data) implements Display {}

    /** How far a loop has come. The total is negative if it is unknown. */
    record Progress(String label, long done, long total, String status, boolean finished) implements Display {}

    /** A display that a rich front end draws as a picture. */
    sealed interface Drawing extends Display {}

    /** The names of a drawing's axes, which may be empty. */
    record Labels(String x, String y) {}

    /** A plot of up to eight lines. */
    record Plot(Axis x, Axis y, Labels labels, List<Line> lines) implements Drawing {
        boolean hasLegend() {
            return lines.stream().anyMatch(line -> !line.name().isEmpty());
        }

        /** A line's points as fractions of the axes. */
        List<Point> placed(Line line) {
            return line.points().stream()
                    .map(point -> new Point(x.fraction(point.x()), y.fraction(point.y())))
                    .toList();
        }

        /** Where a line has a gap, as fractions of the x axis. */
        DoubleStream gaps() {
            return lines.stream()
                    .flatMap(line -> line.points().stream())
                    .filter(point -> point.isGap() && !Double.isNaN(point.x()))
                    .mapToDouble(point -> x.fraction(point.x()));
        }
    }

    record Line(String name, List<Point> points) {}

    /** It is a gap in its line if y is NaN. */
    record Point(double x, double y) {
        boolean isGap() {
            return Double.isNaN(y);
        }
    }

    /** The counts of equally wide bins. One that is not empty is always drawn high enough to be seen. */
    record Histogram(Axis x, Axis y, Labels labels, List<Long> counts) implements Drawing {}

    /**
     * A heat map of one channel, or an image of red, green, blue and perhaps alpha.
     *
     * @param scale from the darkest value to the brightest
     */
    record Picture(List<Raster> channels, Axis scale, Labels labels) implements Drawing {
        static final String MERGED = "merged pixels show the value that stands out most";
    }

    /** The heading of a drawing. */
    record Title(String text) implements Drawing {}

    /** Lines of text. */
    record Text(String text) implements Display {}

    record Paragraph(String text) implements Display {}

    /** Displays one below the other. */
    record Group(List<Display> parts) implements Display {}

    /**
     * Rows with a cell for each column.
     *
     * @param ruled whether to draw lines around the cells
     */
    record Table(List<Column> columns, List<List<String>> rows, boolean ruled) implements Display {}

    /** A table has no heading row if all its titles are empty. */
    record Column(String title, boolean alignsRight) {
        public static Column left(String title) {
            return new Column(title, false);
        }

        public static Column right(String title) {
            return new Column(title, true);
        }
    }

    /** Amounts, each with what it is about and details under it. */
    record Entries(List<Entry> entries) implements Display {}

    record Entry(String amount, String subject, String remark, List<Detail> details) {
        public Entry(String amount, String subject, String remark) {
            this(amount, subject, remark, List.of());
        }
    }

    record Detail(String label, String text, Fit fit) {
        /** What happens to a text that is too long for its line. */
        public enum Fit {
            WRAP,
            CUT,
            /** It goes on in more lines, which can be pasted together. */
            CODE
        }

        public Detail(String label, String text) {
            this(label, text, Fit.WRAP);
        }

        /** Statements and a comment. It has no label, so that all of its line can be selected and run. */
        public static Detail code(String code) {
            return new Detail("", code, Fit.CODE);
        }
    }

    /**
     * Bytes over time, in up to nine series, each drawn in front of the one before.
     *
     * @param unit formats a value for the axis
     */
    record Chart(List<Series> series, String markTitle, List<Mark> marks, LongFunction<String> unit)
            implements Drawing {
        public int steps() {
            return series.getFirst().values().size();
        }

        public long top() {
            return series.stream()
                    .mapToLong(each -> Collections.max(each.values()))
                    .max()
                    .orElse(0);
        }

        /** A few round sizes at equal steps, from 0 to at least the top. */
        List<Long> levels() {
            long top = Math.max(1, top());
            long step = LongStream.iterate(1, unit -> unit * 1024)
                    .flatMap(unit ->
                            LongStream.of(1, 2, 5, 10, 20, 50, 100, 200, 512).map(size -> size * unit))
                    .filter(size -> Math.ceilDiv(top, size) <= 5)
                    .findFirst()
                    .orElseThrow();
            return LongStream.rangeClosed(0, Math.ceilDiv(top, step))
                    .mapToObj(i -> i * step)
                    .toList();
        }
    }

    /** Values at equal steps. All series of a chart have as many. */
    record Series(String name, List<Long> values) {
        /** The highest value in each of so many stretches, so that no peak is lost. */
        public List<Long> resampled(int count) {
            return IntStream.range(0, count)
                    .mapToObj(step -> share(step, count, values.size())
                            .mapToLong(values::get)
                            .max()
                            .orElseThrow())
                    .toList();
        }
    }

    /** A label at a step of a chart. */
    record Mark(int step, String label) {}

    /**
     * Bars divided into stretches.
     *
     * @param legend the names of up to four kinds of stretch, from the most solid to the faintest
     */
    record Bars(List<String> legend, List<Bar> bars) implements Drawing {}

    record Bar(String label, List<Stretch> stretches, String remark) {
        public long size() {
            return stretches.stream().mapToLong(Stretch::size).sum();
        }
    }

    /** Its kind is an index into the legend. */
    record Stretch(int kind, long size) {}
}
