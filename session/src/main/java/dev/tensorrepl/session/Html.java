package dev.tensorrepl.session;

import java.util.List;
import java.util.Locale;
import java.util.SequencedMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Draws displays as HTML with inline SVG. It needs no script or network, and suits light and dark pages. */
public final class Html {
    private static final int CHART_WIDTH = 720;
    private static final int CHART_HEIGHT = 200;
    private static final int AXIS_WIDTH = 90;
    private static final int BAR_WIDTH = 360;
    private static final int NARROWEST_MARK = 28;
    private static final List<String> COLOURS = List.of("#3b7dd8", "#e08a1e", "#8aa0b866", "#8aa0b833");
    private static final String STYLE = """
            :root { color-scheme: light dark; }
            body { font: 15px/1.5 system-ui, sans-serif; max-width: 64rem; margin: 2rem auto; padding: 0 1rem; }
            p { white-space: pre-wrap; margin: .4rem 0; }
            h2 { margin-top: 2rem; }
            table { border-collapse: collapse; font: 13px/1.5 ui-monospace, monospace; margin: .4rem 0; }
            th, td { padding: .1rem .6rem; text-align: left; vertical-align: top; white-space: pre-wrap; }
            th { border-bottom: 1px solid #8888; }
            .right { text-align: right; white-space: pre; }
            .finding { font: 13px/1.6 ui-monospace, monospace; border-top: 1px solid #8884; padding: .3rem 0; }
            .finding b, .finding td:first-child { display: inline-block; min-width: 14em; padding: 0 1.5em 0 0; }
            .amount { display: inline-block; width: 7em; text-align: right; margin-right: 1.5em; }
            div.finding { padding-left: 1.1em; }
            .finding td { padding: 0; }
            .finding table { margin: 0 0 0 9.6em; }
            svg { max-width: 100%; font: 12px system-ui, sans-serif; fill: currentColor; }
            """;

    private final StringBuilder html = new StringBuilder();

    private Html() {}

    /** A whole page with a section for each entry. */
    public static String page(String title, SequencedMap<String, Display> sections) {
        Html page = new Html();
        page.add("<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">");
        page.add("<meta name=\"viewport\" content=\"width=device-width\"><title>%s</title>", title);
        page.html.append("\n<style>\n").append(STYLE).append("</style></head>\n");
        page.add("<body><h1>%s</h1>\n", title);
        sections.forEach((heading, display) -> {
            page.add("<h2>%s</h2>\n", heading);
            page.draw(display);
        });
        return page.html + "</body></html>\n";
    }

    private void draw(Display display) {
        switch (display) {
            case Display.Text text -> add("<p>%s</p>\n", text.text().strip());
            case Display.Group group -> group.parts().forEach(this::draw);
            case Display.Table table -> table(table);
            case Display.Findings findings -> findings.findings().forEach(this::finding);
            case Display.Chart chart -> chart(chart);
            case Display.Bars bars -> bars(bars);
        }
    }

    private void table(Display.Table table) {
        add("<table>");
        List<String> titles =
                table.columns().stream().map(Display.Column::title).toList();
        if (!String.join("", titles).isEmpty()) {
            row(table, "th", titles);
        }
        table.rows().forEach(cells -> row(table, "td", cells));
        add("</table>\n");
    }

    private void row(Display.Table table, String tag, List<String> cells) {
        add("<tr>");
        for (int i = 0; i < cells.size(); i++) {
            add("<%s class=\"%s\">%s</%1$s>", tag, table.columns().get(i).alignsRight() ? "right" : "", cells.get(i));
        }
        add("</tr>\n");
    }

    private void finding(Display.Finding finding) {
        boolean folds = !finding.details().isEmpty();
        add(folds ? "<details class=\"finding\" open><summary>" : "<div class=\"finding\">");
        add("<span class=\"amount\">%s</span><b>%s</b>%s", finding.amount(), finding.subject(), finding.remark());
        if (folds) {
            add("</summary><table>");
            finding.details().forEach(detail -> add("<tr><td>%s</td><td>%s</td></tr>", detail.label(), detail.text()));
        }
        add(folds ? "</table></details>\n" : "</div>\n");
    }

    private void chart(Display.Chart chart) {
        long top = Math.max(1, chart.top());
        add(
                "<svg role=\"img\" width=\"%s\" viewBox=\"%s -12 %1$s %s\">",
                AXIS_WIDTH + CHART_WIDTH + 10, -AXIS_WIDTH, CHART_HEIGHT + 40);
        for (int i = 0; i < chart.series().size(); i++) {
            List<Long> values = chart.series().get(i).values();
            add(
                    "<path fill=\"%s\" d=\"M0 %s",
                    COLOURS.get(i + 1 == chart.series().size() ? 0 : 2), CHART_HEIGHT);
            for (int step = 0; step < values.size(); step++) {
                add(
                        "V%sH%s",
                        CHART_HEIGHT - values.get(step) * CHART_HEIGHT / top,
                        (step + 1L) * CHART_WIDTH / values.size());
            }
            add("V%sZ\"/>", CHART_HEIGHT);
        }
        for (int quarter = 0; quarter <= 4; quarter++) {
            int y = CHART_HEIGHT - quarter * CHART_HEIGHT / 4;
            add("<path stroke=\"#8886\" d=\"M0 %sH%s\"/>", y, CHART_WIDTH);
            add(
                    "<text x=\"-8\" y=\"%s\" text-anchor=\"end\">%s</text>",
                    y + 4, chart.unit().apply(top * quarter / 4));
        }
        add("<text x=\"-8\" y=\"%s\" text-anchor=\"end\">%s</text>", CHART_HEIGHT + 20, chart.markTitle());
        long free = 0;
        for (Display.Mark mark : chart.marks()) {
            long x = (long) mark.step() * CHART_WIDTH / chart.steps();
            if (x >= free) {
                add("<path stroke=\"#8886\" d=\"M%s 0V%s\"/>", x, CHART_HEIGHT + 20);
                add("<text x=\"%s\" y=\"%s\">%s</text>", x + 3, CHART_HEIGHT + 20, mark.label());
                free = x + NARROWEST_MARK;
            }
        }
        add("</svg>\n<p>");
        chart.series()
                .reversed()
                .forEach(series -> key(series.equals(chart.series().getLast()) ? 0 : 2, series.name()));
        add("</p>\n");
    }

    private void bars(Display.Bars bars) {
        add("<table>");
        for (Display.Bar bar : bars.bars()) {
            add("<tr><td>%s</td><td><svg width=\"%s\" height=\"14\">", bar.label(), BAR_WIDTH);
            long total = bar.size();
            long start = 0;
            for (Display.Stretch stretch : bar.stretches()) {
                double width = Math.max(1, (double) stretch.size() * BAR_WIDTH / total);
                add(
                        "<rect x=\"%s\" width=\"%s\" height=\"14\" fill=\"%s\"/>",
                        (float) start * BAR_WIDTH / total, (float) width, COLOURS.get(stretch.kind()));
                start += stretch.size();
            }
            add("</svg></td><td>%s</td></tr>\n", bar.remark());
        }
        add("</table>\n<p>");
        IntStream.range(0, bars.legend().size())
                .forEach(kind -> key(kind, bars.legend().get(kind)));
        add("</p>\n");
    }

    private void key(int colour, String name) {
        add("<span style=\"color:%s\">■</span> %s   ", COLOURS.get(colour), name);
    }

    /** Every value is escaped, so no caller can forget to. */
    @SuppressWarnings("AnnotateFormatMethod")
    private void add(String markup, Object... values) {
        html.append(String.format(
                Locale.ROOT, markup, Stream.of(values).map(Html::escape).toArray()));
    }

    private static String escape(Object value) {
        return PlainText.lines(value.toString())
                .replace("&", "&amp;")
                .replace("<", "&lt;")
                .replace(">", "&gt;")
                .replace("\"", "&quot;");
    }
}
