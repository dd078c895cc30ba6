package dev.tensorrepl.report.view;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.memory.Capture;
import java.util.List;
import java.util.Locale;

/** What an allocator did, one entry for each event. */
public final class EventsView {
    private EventsView() {}

    public static List<Json> json(Capture capture) {
        return capture.events().stream()
                .map(event -> new Json()
                        .with("action", event.action().name().toLowerCase(Locale.ROOT))
                        .with("pointer", Bytes.pointer(event.address()))
                        .with("size", event.size())
                        .with("time_us", event.micros())
                        .with("made", Places.json(event.place())))
                .toList();
    }
}
