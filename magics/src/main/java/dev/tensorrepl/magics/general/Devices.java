package dev.tensorrepl.magics.general;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.common.Words;
import dev.tensorrepl.display.Display;
import dev.tensorrepl.magics.cells.Options;
import dev.tensorrepl.memory.MemorySource;
import dev.tensorrepl.report.view.Json;
import dev.tensorrepl.session.Magic;
import dev.tensorrepl.session.MagicCall;
import dev.tensorrepl.session.Session;
import dev.tensorrepl.tensor.Device;
import dev.tensorrepl.tensor.Tensors;
import dev.tensorrepl.tensor.backend.Accelerators;
import dev.tensorrepl.tensor.backend.Backend;
import dev.tensorrepl.tensor.core.Backends;
import dev.tensorrepl.tensor.repl.Internals;
import java.util.ArrayList;
import java.util.List;

/** Lists the devices, and chooses the default. */
final class Devices implements Magic {
    private static final List<Display.Column> COLUMNS = List.of(
            Display.Column.left("DEVICE"),
            Display.Column.left("MODEL"),
            Display.Column.right("FREE"),
            Display.Column.right("TOTAL"),
            Display.Column.left(""));

    @Override
    public Usage usage() {
        return new Usage(
                "%device",
                "[cpu | meta | cuda[:N]] [--json]",
                "Lists the devices with their memory, or sets the default",
                "New tensors go to the default device, and %config and the reports are about it. Old tensors stay where they are.");
    }

    @Override
    public List<String> completions(String prefix, Session session) {
        return List.of("cpu", "meta", "cuda");
    }

    @Override
    public Display run(MagicCall call, Session session) {
        Options options = Options.of(call);
        boolean choosing = !options.rest().words().isEmpty();
        if (choosing) {
            Tensors.setDefaultDevice(Device.of(options.rest().onlyWord("a device")));
        }
        String chosen = Internals.defaultDevice().toString();
        if (choosing && !options.json()) {
            return Display.text("New tensors go to " + chosen + ".");
        }
        MemorySource host = Internals.backend(Tensors.cpu()).allocator().source();
        List<Accelerators.Description> devices = new ArrayList<>(Backends.describeCuda());
        devices.addFirst(new Accelerators.Description(
                "cpu",
                Words.count(Runtime.getRuntime().availableProcessors(), "core"),
                host.available(),
                host.total()));
        for (Backend open : Backends.opened()) {
            MemorySource source = open.allocator().source();
            if (!open.hasElements()) {
                devices.add(
                        new Accelerators.Description(open.name(), "no elements", source.available(), source.total()));
            }
        }
        if (options.json()) {
            return Json.about(chosen)
                    .with("devices", devices.stream().map(Devices::json).toList())
                    .with("cuda_problem", Backends.cudaProblem().orElse(null))
                    .display();
        }
        List<Display> parts = new ArrayList<>(List.of(new Display.Table(
                COLUMNS,
                devices.stream()
                        .map(device -> List.of(
                                device.name(),
                                device.model(),
                                Bytes.format(device.free()),
                                Bytes.format(device.total()),
                                device.name().equals(chosen) ? "the default" : ""))
                        .toList(),
                false)));
        Backends.cudaProblem().ifPresent(problem -> parts.add(Display.text("CUDA is not available: " + problem)));
        return new Display.Group(parts);
    }

    private static Json json(Accelerators.Description device) {
        return new Json()
                .with("name", device.name())
                .with("model", device.model())
                .with("free", device.free())
                .with("total", device.total());
    }
}
