package dev.tensorrepl.report.snapshot;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Comparator.comparingLong;

import com.google.gson.Gson;
import com.google.gson.GsonBuilder;
import com.google.gson.JsonParseException;
import com.google.gson.Strictness;
import com.google.gson.ToNumberPolicy;
import dev.tensorrepl.common.PlainText;
import dev.tensorrepl.memory.Capture;
import dev.tensorrepl.memory.Capture.BlockInfo;
import dev.tensorrepl.memory.Capture.SegmentInfo;
import dev.tensorrepl.memory.Event;
import dev.tensorrepl.memory.context.Role;
import dev.tensorrepl.memory.policy.Policy;
import dev.tensorrepl.memory.policy.Pool;
import dev.tensorrepl.report.trace.Line;
import dev.tensorrepl.report.trace.Recording;
import dev.tensorrepl.report.trace.SegmentLayout;
import dev.tensorrepl.report.view.Json;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads what {@code %mem_snapshot} writes as JSON. */
final class JsonSnapshot {
    private JsonSnapshot() {}

    static Recording read(InputStream in) throws IOException {
        Fields top = parse(in);
        if (!top.has("format") || !top.has("segments") || !top.has("events")) {
            throw new IOException(
                    "it is JSON, but not a snapshot from %mem_snapshot: it lacks format, segments or events");
        } else if (Fields.checked("its format", top.map().get("format"), 1, Long.MAX_VALUE) > Json.FORMAT) {
            throw new IOException(
                    "its format is above " + Json.FORMAT + ", so a newer tensor-repl must have written it");
        }
        Map<Long, List<String>> holders = new HashMap<>();
        List<SegmentInfo> segments = new ArrayList<>();
        for (Fields segment : top.records("segments", "segment")) {
            List<BlockInfo> blocks = new ArrayList<>();
            for (Fields block : segment.records("blocks", "block")) {
                boolean inUse = block.isSet("af_lock") || block.isSet("user_lock");
                long size = block.size("size");
                blocks.add(new BlockInfo(
                        block.address("pointer"),
                        size,
                        inUse
                                ? Fields.checked(
                                        "the requested of a block", block.map().get("requested"), 1, size)
                                : 0,
                        inUse,
                        false,
                        0,
                        place(block, "made"),
                        null,
                        0,
                        null,
                        Role.OTHER));
                if (block.map().get("held_by") instanceof List<?> paths) {
                    holders.put(
                            block.address("pointer"),
                            paths.stream().map(String::valueOf).toList());
                }
            }
            blocks.sort(comparingLong(BlockInfo::address));
            segments.add(new SegmentInfo(
                    segment.address("pointer"),
                    segment.size("size"),
                    segment.text("pool").equals("small") ? Pool.SMALL : Pool.LARGE,
                    blocks));
        }
        List<Event> events = new ArrayList<>();
        for (Fields event : top.records("events", "event")) {
            Event.Action action = Stream.of(Event.Action.values())
                    .filter(each -> each.name().equalsIgnoreCase(event.text("action")))
                    .findFirst()
                    .orElseThrow(() -> new IOException(
                            "an event has the unknown action '" + PlainText.cut(event.text("action"), 40) + "'"));
            boolean failed = action == Event.Action.OUT_OF_MEMORY;
            events.add(new Event(
                    action,
                    failed && event.text("pointer").length() > 17 ? SegmentLayout.MAX_SIZE : event.address("pointer"),
                    failed
                            ? Fields.checked("the size of an event", event.map().get("size"), 1, Long.MAX_VALUE)
                            : event.size("size"),
                    event.number("time_us", 0),
                    place(event, "made")));
        }
        Policy policy = Policy.named(top.text("allocator").equals("pytorch") ? "pytorch" : "none", 1);
        return Recording.of(
                new Capture(PlainText.cut(top.text("device"), 40), policy, 0, segments, Map.of(), events, List.of()),
                holders);
    }

    private static Fields parse(InputStream in) throws IOException {
        try {
            Gson gson = new GsonBuilder()
                    .setObjectToNumberStrategy(ToNumberPolicy.LONG_OR_DOUBLE)
                    .setStrictness(Strictness.STRICT)
                    .create();
            if (gson.fromJson(new InputStreamReader(in, UTF_8), Object.class) instanceof Map<?, ?> map) {
                return new Fields("snapshot", map);
            }
            throw new IOException("it is neither a pickle nor a JSON object");
        } catch (JsonParseException e) {
            Matcher where = Pattern.compile("at line \\d+ column \\d+").matcher(String.valueOf(e.getMessage()));
            throw new IOException(
                    (e.getCause() instanceof EOFException
                                    ? "it is cut short"
                                    : String.valueOf(e.getMessage()).contains("Nesting limit")
                                            ? "it is nested deeper than the limit of 255 levels"
                                            : "it is neither a pickle of protocol 2 or later, nor valid JSON in UTF-8")
                            + (where.find() ? ", " + where.group() : ""),
                    e);
        }
    }

    private static @Nullable Line place(Fields owner, String key) {
        if (!(owner.map().get(key) instanceof Map<?, ?> map)) {
            return null;
        }
        Fields place = new Fields("place", map);
        return new Line(
                place.text("label"),
                place.text("file"),
                (int) place.number("line", 0),
                place.text("code"),
                "",
                Line.Work.OTHER,
                place(place, "caller"));
    }
}
