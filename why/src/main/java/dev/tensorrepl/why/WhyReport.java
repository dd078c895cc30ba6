package dev.tensorrepl.why;

import dev.tensorrepl.display.TextRenderer;
import dev.tensorrepl.report.view.ProcessView;
import dev.tensorrepl.report.view.WhyView;
import dev.tensorrepl.why.program.ProgramSurvey;

/** Who held a program's memory at one moment. It keeps none of the program's objects alive. */
public final class WhyReport {
    private final String text;
    private final String json;

    WhyReport(ProgramSurvey.Reports reports) {
        text = TextRenderer.text(
                ProcessView.full(reports.process(), reports.tensors(), ProcessView.Reader.PROGRAM, false));
        json = WhyView.json(reports.tensors())
                .with("process", ProcessView.json(reports.process()))
                .toString();
    }

    /** One line with the keys of {@code %why --json}. The findings are under {@code process}. */
    public String toJson() {
        return json;
    }

    /** The largest holders first, each with its path, its bytes and a fix. */
    @Override
    public String toString() {
        return text;
    }
}
