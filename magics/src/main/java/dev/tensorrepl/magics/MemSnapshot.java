package dev.tensorrepl.magics;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.tensorrepl.display.Display;
import dev.tensorrepl.display.Html;
import dev.tensorrepl.magics.holders.Diagnosis;
import dev.tensorrepl.magics.holders.Holders;
import dev.tensorrepl.memory.Allocator;
import dev.tensorrepl.memory.Bytes;
import dev.tensorrepl.session.Magic;
import dev.tensorrepl.session.MagicCall;
import dev.tensorrepl.session.Session;
import dev.tensorrepl.session.UserFiles;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.SequencedMap;

/** Saves the allocator's state and history. */
record MemSnapshot(Recorders recorders) implements Magic {
    private static final int CELLS_IN_HTML = 100;
    private static final int SEGMENTS_IN_HTML = 200;

    @Override
    public Usage usage() {
        return new Usage(
                "%mem_snapshot",
                "FILE " + Options.USUAL,
                "Saves the blocks and their history as .pickle, .json or .html",
                "PyTorch's memory viewer opens the pickle. The HTML file needs no network.");
    }

    @Override
    public List<String> completions(String prefix, Session session) {
        return UserFiles.completions(prefix);
    }

    @Override
    public Display run(MagicCall call, Session session) {
        Options options = Options.of(call);
        String file = options.rest().onlyWord("a file");
        Allocator allocator = options.allocator();
        switch (file.substring(file.lastIndexOf('.') + 1).toLowerCase(Locale.ROOT)) {
            case "pickle", "pkl" -> {
                Holders.collect(session, allocator);
                UserFiles.write(file, out -> Pickle.write(TorchSnapshot.of(allocator), out));
            }
            case "json" -> writeText(file, json(options, session) + "\n");
            case "html", "htm" -> writeText(file, html(options, session));
            default ->
                throw new IllegalArgumentException(
                        "cannot tell the format of " + file + "; end it in .pickle, .json or .html");
        }
        return options.json() ? options.report().with("file", file).display() : Display.text("Saved " + file);
    }

    private Json json(Options options, Session session) {
        List<Json> cells = MemTimeline.json(recorders.of(options.device()).curves());
        Holders holders = Holders.find(session, options.allocator(), Holders.Effort.EVERY_HOLDER);
        List<Json> events = options.allocator().captureWithEvents().events().stream()
                .map(event -> new Json()
                        .with("action", event.action().name().toLowerCase(Locale.ROOT))
                        .with("pointer", Bytes.pointer(event.address()))
                        .with("size", event.size())
                        .with("time_us", event.micros())
                        .with("made", Json.of(event.place())))
                .toList();
        return new WhyReport(new Diagnosis(holders))
                .json(Words.totals(options.report(), holders.capture()))
                .with("stats", options.allocator().stats())
                .with("segments", MemMap.json(holders))
                .with("cells", cells)
                .with("events", events);
    }

    private String html(Options options, Session session) {
        Display timeline = MemTimeline.display(
                options.device(), MemTimeline.latest(recorders.of(options.device()), CELLS_IN_HTML));
        Holders holders = Holders.find(session, options.allocator(), Holders.Effort.EVERY_HOLDER);
        SequencedMap<String, Display> sections = new LinkedHashMap<>();
        sections.put(
                "Who holds it",
                Display.group(
                        Display.text(Words.totals(holders.capture())),
                        new WhyReport(new Diagnosis(holders)).full(true)));
        sections.put("Timeline", timeline);
        sections.put("Segments", MemMap.display(holders, SEGMENTS_IN_HTML));
        return Html.page("tensor-repl memory snapshot", sections);
    }

    private static void writeText(String file, String text) {
        UserFiles.write(file, out -> out.write(text.getBytes(UTF_8)));
    }
}
