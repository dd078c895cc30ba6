package dev.tensorrepl.magics.inspection;

import dev.tensorrepl.display.Display;
import dev.tensorrepl.session.CellObserver;
import dev.tensorrepl.session.source.Cell;
import dev.tensorrepl.tensor.Device;
import dev.tensorrepl.tensor.repl.Internals;
import java.util.HashMap;
import java.util.Map;

/** A recorder for each device, from the cell in which it was opened on. */
public final class Recorders implements CellObserver {
    private final Map<Device, Recorder> recorders = new HashMap<>();
    private int cellNumber;

    public Recorder of(Device device) {
        return recorders.computeIfAbsent(
                device, _ -> new Recorder(Internals.backend(device).allocator(), cellNumber));
    }

    @Override
    public void started(int number, Cell cell) {
        cellNumber = number;
        Internals.openDevices().forEach(device -> of(device).started(number, cell));
    }

    @Override
    public Display ended(int number, Cell cell) {
        Internals.openDevices().forEach(device -> of(device).record());
        return Display.group();
    }
}
