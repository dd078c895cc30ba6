package dev.tensorrepl.magics.memory;

import dev.tensorrepl.display.Display;
import dev.tensorrepl.holders.HolderSearch.Effort;
import dev.tensorrepl.magics.cells.Options;
import dev.tensorrepl.magics.inspection.Inspection;
import dev.tensorrepl.magics.inspection.ModelNames;
import dev.tensorrepl.report.view.Totals;
import dev.tensorrepl.session.Magic;
import dev.tensorrepl.session.MagicCall;
import dev.tensorrepl.session.Session;
import dev.tensorrepl.tensor.Device;
import dev.tensorrepl.tensor.DeviceMemory;
import dev.tensorrepl.tensor.repl.Internals;
import java.util.List;

/** Starts afresh. */
record Reset(String name) implements Magic {
    @Override
    public Usage usage() {
        return new Usage(
                name,
                "",
                "Forgets all variables, methods, classes and imports",
                "Peaks start afresh. Settings, user locks and running threads stay.");
    }

    @Override
    public Display run(MagicCall call, Session session) {
        // IPython asks before it resets unless given -f.
        if (!call.words().equals(List.of("-f"))) {
            call.requireNoArguments();
        }
        session.reset();
        Internals.openDevices().forEach(DeviceMemory::resetPeakMemoryStats);
        List<Device> devices = Options.of(call.withArguments("")).devices();
        return Display.paragraphs(Inspection.reports(session, devices, Effort.ONE_HOLDER, Inspection.IN_SHORT).stream()
                .map(report -> ModelNames.shortView(session)
                        .inShort("Reset. " + Totals.line(report.capture()), List.of(report), List.of()))
                .toList());
    }
}
