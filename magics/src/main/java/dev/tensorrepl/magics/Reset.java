package dev.tensorrepl.magics;

import dev.tensorrepl.display.Display;
import dev.tensorrepl.magics.holders.Diagnosis;
import dev.tensorrepl.magics.holders.Holders;
import dev.tensorrepl.session.Magic;
import dev.tensorrepl.session.MagicCall;
import dev.tensorrepl.session.Session;
import java.util.List;

/** Starts afresh. */
record Reset(String name) implements Magic {
    @Override
    public Usage usage() {
        return new Usage(
                name,
                "",
                "Forgets all variables, methods, classes and imports",
                "Settings, user locks and running threads stay.");
    }

    @Override
    public Display run(MagicCall call, Session session) {
        // IPython asks before it resets unless given -f.
        if (!call.words().equals(List.of("-f"))) {
            call.requireNoArguments();
        }
        session.reset();
        return Options.of(call.withArguments("")).onEachDevice(each -> {
            Holders holders = Holders.find(session, each.allocator(), Holders.Effort.ONE_HOLDER);
            return Display.group(
                    Display.text("Reset. " + Words.totals(holders.capture())),
                    new Display.Findings(new WhyReport(new Diagnosis(holders)).largest(false)));
        });
    }
}
