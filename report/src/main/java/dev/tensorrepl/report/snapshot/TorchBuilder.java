package dev.tensorrepl.report.snapshot;

import dev.tensorrepl.common.pickle.Builder;
import dev.tensorrepl.report.trace.DeviceTrace;
import dev.tensorrepl.report.trace.DeviceTrace.Action;
import dev.tensorrepl.report.trace.Line;
import dev.tensorrepl.report.trace.SegmentLayout;
import java.io.IOException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Keeps a snapshot's frames and events in a small form while its pickle is read. They are nearly all of a large one. */
final class TorchBuilder implements Builder {
    /** Its action is null if that changes no memory. */
    private record Entry(@Nullable Action action, long address, long size, long stream, Line place, long micros) {}

    private final Stacks stacks = new Stacks();

    static Line place(@Nullable Object frames) {
        return frames instanceof Line line ? line : Line.NO_STACK;
    }

    @Override
    public Object dict(List<Object> members) throws IOException {
        if (get(members, "filename") instanceof String file) {
            return stacks.frame(
                    file,
                    get(members, "line") instanceof Long line ? line : 0,
                    get(members, "name") instanceof String name ? name : "");
        }
        return get(members, "action") instanceof String action ? entry(action, members) : Builder.super.dict(members);
    }

    @Override
    public Items list(Object first) {
        return first instanceof Frame ? stacks.stack() : first instanceof Entry ? events() : Builder.super.list(first);
    }

    @Override
    public Object global(String name) throws IOException {
        throw new IOException(
                "it asks for " + name + ", and a memory snapshot has only plain data. Nothing in it was run");
    }

    private static Entry entry(String name, List<Object> members) throws IOException {
        Action action = switch (name) {
            case "alloc" -> Action.ALLOC;
            case "free" -> Action.FREE;
            case "free_requested" -> Action.FREE_REQUESTED;
            case "free_completed" -> Action.FREE_COMPLETED;
            case "segment_alloc" -> Action.SEGMENT_ALLOC;
            case "segment_free" -> Action.SEGMENT_FREE;
            case "segment_map" -> Action.SEGMENT_MAP;
            case "segment_unmap" -> Action.SEGMENT_UNMAP;
            case "oom" -> Action.OOM;
            default -> null;
        };
        if (action == null) {
            return new Entry(null, 0, 0, 0, Line.NO_STACK, 0);
        }
        boolean failed = action == Action.OOM;
        return new Entry(
                action,
                failed
                        ? Fields.checked(
                                "the device_free of an event", get(members, "device_free"), 0, Long.MAX_VALUE / 2)
                        : Fields.address("the addr of an event", get(members, "addr")),
                Fields.checked(
                        "the size of an event",
                        get(members, "size"),
                        1,
                        failed ? Long.MAX_VALUE : SegmentLayout.MAX_SIZE),
                Fields.bits(get(members, "stream")) instanceof Long stream ? stream : 0,
                place(get(members, "frames")),
                get(members, "time_us") instanceof Long micros ? micros : 0);
    }

    private static Items events() {
        DeviceTrace trace = new DeviceTrace();
        return new Items() {
            @Override
            public void add(Object item) throws IOException {
                if (!(item instanceof Entry entry)) {
                    throw new IOException("one of its traces has something that is not an event");
                }
                if (entry.action != null) {
                    trace.add(entry.action, entry.address, entry.size, entry.stream, entry.place, entry.micros);
                }
            }

            @Override
            public Object finish() {
                return trace;
            }
        };
    }

    private static @Nullable Object get(List<Object> members, String key) {
        for (int i = 0; i < members.size(); i += 2) {
            if (key.equals(members.get(i))) {
                return members.get(i + 1);
            }
        }
        return null;
    }
}
