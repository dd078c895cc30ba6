package dev.tensorrepl.display;

import java.util.List;
import java.util.SequencedMap;

/** Draws displays as HTML that needs no script, style sheet or network, and suits light and dark pages. */
public final class Html {
    private static final String CODE = "font-family:monospace;font-size:13px;";
    private static final String CELL = "padding:2px 10px;vertical-align:top;white-space:pre-wrap;";
    private static final String SUBJECT = "display:inline-block;min-width:14em;margin-right:1.5em;";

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
            case Display.Group group -> group.parts().forEach(this::draw);
            case Display.Rich rich -> draw(rich.form());
            case Display.Bundle bundle -> draw(Display.text(bundle.text()));
            case Display.Table table -> table(table);
            case Display.Findings findings -> findings.findings().forEach(this::finding);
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

    private void finding(Display.Finding finding) {
        boolean folds = !finding.details().isEmpty();
        String box = CODE + "border-top:1px solid rgba(128,128,128,0.3);padding:4px 0;";
        html.add(folds ? "<details open style=\"%s\"><summary>" : "<div style=\"%spadding-left:1.06em\">", box);
        html.add(
                "<span style=\"display:inline-block;width:7em;margin-right:1.5em;text-align:right\">%s</span>",
                finding.amount());
        html.add("<b style=\"%s\">%s</b>%s", SUBJECT, finding.subject(), finding.remark());
        html.add(folds ? "</summary>" : "");
        for (Display.Detail detail : finding.details()) {
            html.add(
                    "<div style=\"padding-left:9.56em;white-space:pre-wrap\"><span style=\"%s\">%s</span>",
                    SUBJECT, detail.label());
            html.add(
                    detail.fit() == Display.Detail.Fit.WHOLE
                            ? "<span style=\"user-select:all\">%s</span></div>"
                            : "%s</div>",
                    detail.text());
        }
        html.add(folds ? "</details>\n" : "</div>\n");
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
