package dev.tensorrepl.magics;

import dev.tensorrepl.display.Display;
import dev.tensorrepl.memory.Allocator;
import dev.tensorrepl.memory.Bytes;
import dev.tensorrepl.memory.Capture;
import dev.tensorrepl.tensor.backend.Backend;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/** What an accelerator's driver says is in use, by owner. */
record DeviceLedger(long used, List<Backend.Expense> rows) {
    static DeviceLedger measure(Backend backend) {
        Allocator allocator = backend.allocator();
        long used = allocator.source().total() - allocator.source().available();
        Capture snapshot = allocator.capture();
        List<Backend.Expense> rows = new ArrayList<>();
        backend.workspaces()
                .forEach((name, buffer) -> rows.add(new Backend.Expense(
                        name, allocator.policy().blockSize(buffer.size()), "an allocated block; %gc frees it")));
        rows.addFirst(new Backend.Expense("tensors", snapshot.allocated() - sum(rows), "allocated blocks"));
        rows.add(new Backend.Expense("cache", snapshot.reserved() - snapshot.allocated(), "reusable blocks"));
        rows.addAll(backend.expenses());
        rows.add(new Backend.Expense(
                "remainder",
                used - sum(rows),
                "not measured: kernels' code, and what other processes took or gave since"));
        return new DeviceLedger(used, rows);
    }

    Display display() {
        return Display.group(
                Display.text("\nIn use, as the driver says: " + Bytes.format(used)),
                new Display.Findings(rows.stream()
                        .map(row -> Words.finding(row.bytes(), row.owner(), row.remark()))
                        .toList()));
    }

    Json json() {
        Json json = new Json().with("used", used);
        rows.forEach(row -> json.with(row.owner().toLowerCase(Locale.ROOT).replace(' ', '_'), row.bytes()));
        return json;
    }

    private static long sum(List<Backend.Expense> rows) {
        return rows.stream().mapToLong(Backend.Expense::bytes).sum();
    }
}
