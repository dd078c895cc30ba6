package dev.tensorrepl.display;

import java.util.List;
import java.util.SequencedMap;

/** Draws displays as HTML that needs no script, style sheet or network, and suits light and dark pages. */
public final class Html {
    private static final String CODE = "font-family:monospace;font-size:13px;";
    private static final String CELL = "padding:2px 10px;vertical-align:top;white-space:pre-wrap;";

    /** Jupyter would stripe a table's rows, and align its cells to the right. */
    private static final String ENTRY =
            "padding:1px 1.2em 1px 0;vertical-align:top;text-align:left;border:0;overflow-wrap:anywhere;";

    private final Markup html = new Markup();

    private Html() {}

    public static String fragment(Display display) {
        Html fragment = new Html();
        fragment.draw(display);
        return fragment.html.toString();
    }

    /** A whole page with a section for each entry. */
    public static String page(String title, SequencedMap<String, Display> sections) {
        Markup page = new Markup();
        page.add("<!DOCTYPE html>\n<html lang=\"en\" style=\"color-scheme:light dark\"><head><meta charset=\"utf-8\">");
        page.add("<meta name=\"viewport\" content=\"width=device-width\"><title>%s</title></head>\n", title);
        page.add(
                "<body style=\"font:15px/1.5 sans-serif;max-width:64rem;margin:2rem auto;padding:0 1rem\"><h1>%s</h1>\n",
                title);
        sections.forEach((heading, display) -> {
            page.add("<h2>%s</h2>\n", heading);
            page.addMarkup(fragment(display));
        });
        return page + "</body></html>\n";
    }

    private void draw(Display display) {
        switch (display) {
            case Display.Text text ->
                html.add(
                        "<div style=\"%swhite-space:pre-wrap;margin:4px 0\">%s</div>\n",
                        CODE, text.text().strip());
            case Display.Paragraph paragraph -> draw(Display.text(paragraph.text()));
            case Display.Group group -> group.parts().forEach(this::draw);
            case Display.Rich rich -> draw(rich.form());
            case Display.Bundle bundle -> draw(Display.text(bundle.text()));
            case Display.Table table -> table(table);
            case Display.Entries entries -> entries(entries.entries());
            case Display.Progress progress -> progress(progress);
            case Display.Drawing drawing -> html.addMarkup(Svg.element(drawing) + "\n");
        }
    }

    private void table(Display.Table table) {
        html.add("<table style=\"%sborder-collapse:collapse;margin:4px 0\">", CODE);
        List<String> titles =
                table.columns().stream().map(Display.Column::title).toList();
        if (!String.join("", titles).isEmpty()) {
            html.add("<thead>");
            row(table, "th", titles);
            html.add("</thead>");
        }
        html.add("<tbody>");
        table.rows().forEach(cells -> row(table, "td", cells));
        html.add("</tbody></table>\n");
    }

    private void row(Display.Table table, String tag, List<String> cells) {
        html.add("<tr>");
        for (int i = 0; i < cells.size(); i++) {
            html.add(
                    "<%s style=\"%stext-align:%s\">%s</%1$s>",
                    tag, CELL, table.columns().get(i).alignsRight() ? "right" : "left", cells.get(i));
        }
        html.add("</tr>\n");
    }

    /** A table, so that wrapped text stays in its column. One click selects a whole fix. */
    private void entries(List<Display.Entry> entries) {
        html.add("<table style=\"%sborder-collapse:collapse;table-layout:auto;margin:4px 0\"><tbody>", CODE);
        for (Display.Entry entry : entries) {
            html.add("<tr style=\"background:none;border-top:1px solid rgba(128,128,128,0.3)\">");
            html.add("<td style=\"%stext-align:right;white-space:nowrap\">%s</td>", ENTRY, entry.amount());
            html.add("<td style=\"%smin-width:12em;max-width:22em\"><b>%s</b></td>", ENTRY, entry.subject());
            html.add("<td style=\"%s\">%s</td></tr>\n", ENTRY, entry.remark());
            for (Display.Detail detail : entry.details()) {
                html.add("<tr style=\"background:none\"><td style=\"%s\"></td>", ENTRY);
                if (detail.fit() == Display.Detail.Fit.CODE) {
                    html.add(
                            "<td colspan=\"2\" style=\"%s\"><span style=\"user-select:all;white-space:pre-wrap;background:rgba(128,128,128,0.15)\">%s</span>",
                            ENTRY, detail.text());
                } else {
                    html.add("<td style=\"%sopacity:0.7;white-space:nowrap\">%s</td>", ENTRY, detail.label());
                    html.add("<td style=\"%s\">%s", ENTRY, detail.text());
                }
                html.add("</td></tr>\n");
            }
        }
        html.add("</tbody></table>\n");
    }

    private void progress(Display.Progress progress) {
        html.add("<div style=\"%s\">%s ", CODE, progress.label());
        if (progress.total() >= 0) {
            html.add(
                    "<progress value=\"%s\" max=\"%s\" style=\"width:20em;max-width:50%%\"></progress> ",
                    progress.done(), Math.max(1, progress.total()));
        }
        html.add("%s</div>\n", progress.status());
    }
}
