package dev.tensorrepl.magics;

import static java.util.stream.Collectors.joining;

import dev.tensorrepl.display.Display;
import dev.tensorrepl.magics.holders.Diagnosis;
import dev.tensorrepl.magics.holders.Holders;
import dev.tensorrepl.memory.Allocator;
import dev.tensorrepl.memory.Bytes;
import dev.tensorrepl.memory.Shortage;
import dev.tensorrepl.session.Session;
import java.util.List;
import java.util.function.Function;

/** Writes the message of an out-of-memory error: who holds the memory, and only the advice that applies. */
final class OutOfMemoryReport implements Function<Shortage, String> {
    private final Session session;
    private final Allocator allocator;

    OutOfMemoryReport(Session session, Allocator allocator) {
        this.session = session;
        this.allocator = allocator;
    }

    @Override
    public String apply(Shortage shortage) {
        try {
            return shortage.describe() + holders(shortage) + advice(shortage);
        } catch (RuntimeException | VirtualMachineError e) {
            // The error itself matters more than its explanation.
            return shortage.describe();
        }
    }

    private String holders(Shortage shortage) {
        if (shortage.allocated() == 0) {
            return "";
        }
        List<Display.Finding> findings = new WhyReport(
                        new Diagnosis(Holders.find(session, allocator, Holders.Effort.QUICK)))
                .largest(!isHopeless(shortage));
        int width = findings.stream()
                .mapToInt(finding -> finding.subject().length())
                .max()
                .orElse(1);
        return findings.stream()
                .map(finding -> "\n" + String.format("%11s  ", finding.amount()) + finding.subject()
                        + " ".repeat(width + 2 - finding.subject().length()) + finding.remark())
                .collect(joining("", "\nThe largest holders:", ""));
    }

    private String advice(Shortage shortage) {
        StringBuilder advice = new StringBuilder();
        if (isHopeless(shortage)) {
            advice.append("\nThis would not fit even with nothing else allocated.");
        } else if (shortage.isFragmentation()) {
            advice.append("\nEnough is free, but in pieces between live tensors; %mem_map shows them.");
            if (!allocator.policy().name().equals("default")) {
                advice.append(" The default allocator keeps small and large tensors apart.");
            }
        }
        if (shortage.hitLimit() && shortage.needed() <= shortage.available()) {
            long mebibytes = Math.ceilDiv(shortage.reserved() + shortage.needed(), Bytes.MIB);
            advice.append("\nThe device has room: %config limit=" + mebibytes + "MiB would allow it.");
        }
        return advice.toString();
    }

    private static boolean isHopeless(Shortage shortage) {
        return shortage.needed() > Math.min(shortage.limit(), shortage.reserved() + shortage.available());
    }
}
