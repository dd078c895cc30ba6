package dev.tensorrepl.magics;

import dev.tensorrepl.display.Display;
import dev.tensorrepl.memory.Bytes;
import dev.tensorrepl.memory.Curve;
import dev.tensorrepl.session.Magic;
import dev.tensorrepl.session.MagicCall;
import dev.tensorrepl.session.Session;
import dev.tensorrepl.tensor.Device;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.NavigableMap;
import java.util.function.Function;
import java.util.function.ToLongFunction;

/** Draws memory over time. */
record MemTimeline(Recorders recorders) implements Magic {
    private static final int USUAL_CELLS = 20;
    private static final int STEPS_PER_CELL = 48;

    @Override
    public Usage usage() {
        return new Usage(
                "%mem_timeline",
                "[CELLS] [--all] " + Options.USUAL, "Draws allocated and reserved memory over the latest cells", """
                Every cell is as wide as the others, and time runs evenly within it. A dead tensor counts until it is
                found, which may be a little later. It shows the running cell and the 20 before it, unless told
                otherwise, and 1,000 are kept.""");
    }

    @Override
    public Display run(MagicCall call, Session session) {
        Options options = Options.of(call);
        int cells = options.rest().words().isEmpty()
                ? USUAL_CELLS
                : Options.count("the number of cells", options.rest().onlyWord("a number"));
        NavigableMap<Integer, List<Curve>> curves =
                latest(recorders.of(options.device()), options.all() ? Recorder.KEPT_CELLS : cells);
        return options.json()
                ? options.report().with("cells", json(curves)).display()
                : display(options.device(), curves);
    }

    static NavigableMap<Integer, List<Curve>> latest(Recorder recorder, int cells) {
        NavigableMap<Integer, List<Curve>> curves = recorder.curves();
        return curves.tailMap(curves.lastKey() - cells, true);
    }

    static Display display(Device device, NavigableMap<Integer, List<Curve>> curves) {
        List<Long> allocated = new ArrayList<>();
        List<Long> reserved = new ArrayList<>();
        List<Display.Mark> marks = new ArrayList<>();
        curves.forEach((cell, pieces) -> {
            marks.add(new Display.Mark(allocated.size(), cell.toString()));
            allocated.addAll(evenly(pieces, Curve::allocated, Curve::allocatedAtEnd));
            reserved.addAll(evenly(pieces, Curve::reserved, Curve::reservedAtEnd));
        });
        long peak = Collections.max(allocated);
        if (Collections.max(reserved) == 0) {
            return Display.text(device + ": nothing was reserved in these cells");
        }
        return Display.group(
                Display.text(device + ": peak " + Bytes.format(peak) + " allocated, in cell "
                        + marks.get(allocated.indexOf(peak) / STEPS_PER_CELL).label() + "; peak "
                        + Bytes.format(Collections.max(reserved)) + " reserved"),
                new Display.Chart(
                        List.of(new Display.Series("reserved", reserved), new Display.Series("allocated", allocated)),
                        "cell",
                        marks,
                        Bytes::format));
    }

    static List<Json> json(NavigableMap<Integer, List<Curve>> curves) {
        return curves.entrySet().stream()
                .map(cell -> new Json()
                        .with("cell", cell.getKey())
                        .with("allocated", evenly(cell.getValue(), Curve::allocated, Curve::allocatedAtEnd))
                        .with("reserved", evenly(cell.getValue(), Curve::reserved, Curve::reservedAtEnd)))
                .toList();
    }

    /** Ends at the cell's last value, and loses no peak. */
    private static List<Long> evenly(
            List<Curve> pieces, Function<Curve, List<Long>> series, ToLongFunction<Curve> end) {
        List<Long> values =
                pieces.stream().flatMap(piece -> series.apply(piece).stream()).toList();
        List<Long> steps = new ArrayList<>(new Display.Series("", values).resampled(STEPS_PER_CELL - 1));
        steps.add(end.applyAsLong(pieces.getLast()));
        return steps;
    }
}
