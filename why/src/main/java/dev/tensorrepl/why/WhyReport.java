package dev.tensorrepl.why;

import dev.tensorrepl.display.Display;
import dev.tensorrepl.display.TextRenderer;
import dev.tensorrepl.report.Analysis;
import dev.tensorrepl.report.view.Audience;
import dev.tensorrepl.report.view.ReportJson;
import dev.tensorrepl.report.view.WhyView;

/** Who held a program's memory at one moment. It keeps none of the program's objects alive. */
public final class WhyReport {
    private final String text;
    private final String json;

    WhyReport(Analysis analysis) {
        text = TextRenderer.text(new WhyView(Audience.PROGRAM, false).everything(analysis, Display.group()));
        json = ReportJson.of(analysis).toString();
    }

    /** One line with the keys of {@code %why --json}. The findings are under {@code process}. */
    public String toJson() {
        return json;
    }

    /** Lists the largest holders first, each with its path, its bytes and a fix. */
    @Override
    public String toString() {
        return text;
    }
}
