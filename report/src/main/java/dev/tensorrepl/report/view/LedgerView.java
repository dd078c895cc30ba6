package dev.tensorrepl.report.view;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.display.Display;
import dev.tensorrepl.report.Ledger;
import dev.tensorrepl.report.MemoryKind;

/** A ledger's rows. */
public final class LedgerView {
    private LedgerView() {}

    public static Display display(Ledger ledger) {
        return Display.group(
                Display.text("\n" + ledger.total().owner() + ": "
                        + Bytes.format(ledger.total().bytes())),
                new Display.Entries(ledger.rows().stream()
                        .filter(row -> row.bytes() != 0 || row.usual())
                        .map(row -> new Display.Entry(Bytes.format(row.bytes()), row.owner(), row.remark()))
                        .toList()));
    }

    /** The rows and their total. The Java heap is one figure here, which includes its empty part. */
    public static Json json(Ledger ledger) {
        Json json = new Json().with(ledger.total().key(), ledger.total().bytes());
        for (Ledger.Row row : ledger.rows()) {
            if (!row.key().equals(Ledger.EMPTY_HEAP)) {
                boolean heap = row.key().equals(MemoryKind.JAVA_HEAP.key());
                json.with(row.key(), row.bytes() + (heap ? ledger.bytes(Ledger.EMPTY_HEAP) : 0));
            }
        }
        return json;
    }

    static Json classes(Ledger ledger) {
        Json json = new Json();
        ledger.rows().forEach(row -> json.with(row.key(), row.bytes()));
        return json;
    }
}
