package dev.tensorrepl.magics;

import dev.tensorrepl.display.Display;
import dev.tensorrepl.magics.holders.Holders;
import dev.tensorrepl.session.Magic;
import dev.tensorrepl.session.MagicCall;
import dev.tensorrepl.session.Session;

/** Shows what changed since the mark. */
record MemDiff(MemMark marks) implements Magic {
    @Override
    public Usage usage() {
        return new Usage(
                "%mem_diff",
                "[--all] " + Options.USUAL,
                "Shows what appeared and what went since %mem_mark, by where it was made",
                "The mark stays, so the next %mem_diff compares with the same moment.");
    }

    @Override
    public Display run(MagicCall call, Session session) {
        Options options = Options.only(call);
        MemMark.Mark mark = marks.of(options.device())
                .orElseThrow(() -> new IllegalArgumentException("there is no mark; run %mem_mark first"));
        Holders now = Holders.find(session, options.allocator(), Holders.Effort.ONE_HOLDER);
        Difference difference = Difference.between(mark.capture(), now.capture());
        if (options.json()) {
            return difference
                    .json(options.report().with("marked_in_cell", mark.cell()), now)
                    .display();
        }
        return Display.group(
                Display.text(options.device() + ": " + Words.change(difference.net())
                        + " allocated since the mark in cell " + mark.cell()),
                difference.display(now, options.all()));
    }
}
