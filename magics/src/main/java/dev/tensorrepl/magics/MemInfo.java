package dev.tensorrepl.magics;

import static java.util.Comparator.comparing;
import static java.util.stream.Collectors.groupingBy;

import dev.tensorrepl.display.Display;
import dev.tensorrepl.magics.holders.Diagnosis;
import dev.tensorrepl.magics.holders.Holders;
import dev.tensorrepl.memory.Bytes;
import dev.tensorrepl.memory.Capture;
import dev.tensorrepl.memory.Capture.BlockInfo;
import dev.tensorrepl.session.Magic;
import dev.tensorrepl.session.MagicCall;
import dev.tensorrepl.session.Session;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** ArrayFire's table, with who holds each buffer. */
final class MemInfo implements Magic {
    private static final int MOST_ROWS = 40;
    private static final List<Display.Column> COLUMNS = List.of(
            Display.Column.right("POINTER"),
            Display.Column.right("SIZE"),
            Display.Column.right("AF LOCK"),
            Display.Column.right("USER LOCK"),
            Display.Column.left("HELD BY"),
            Display.Column.left("TENSOR"));

    @Override
    public Usage usage() {
        return new Usage(
                "%mem_info",
                "[--all] " + Options.USUAL, "Lists the blocks with their locks and holders, as ArrayFire does", """
                AF LOCK says that a tensor holds the block, and USER LOCK that lock() does. With neither it is reusable.
                KB and MB are binary. Past 40 rows, like buffers are grouped unless --all is given.""");
    }

    @Override
    public Display run(MagicCall call, Session session) {
        Options options = Options.only(call);
        Display report = options.onEachDevice(each -> report(each, session));
        return options.json() ? report : Staging.after(report);
    }

    private static Display report(Options options, Session session) {
        Holders holders = Holders.find(session, options.allocator(), Holders.Effort.ONE_HOLDER);
        Capture snapshot = holders.capture();
        List<BlockInfo> blocks =
                snapshot.blocks().sorted(comparing(BlockInfo::isFree)).toList();
        if (options.json()) {
            return Words.totals(options.report(), snapshot)
                    .with(
                            "blocks",
                            blocks.stream().map(block -> json(holders, block)).toList())
                    .display();
        }
        boolean grouped = blocks.size() > MOST_ROWS && !options.all();
        List<List<BlockInfo>> rows =
                grouped ? groups(holders) : blocks.stream().map(List::of).toList();
        return Display.group(
                new Display.Table(
                        COLUMNS, rows.stream().map(row -> row(holders, row)).toList(), true),
                Display.text(Words.totals(snapshot)),
                grouped
                        ? Display.text("Like buffers are grouped; --all lists all " + Words.number(blocks.size()) + ".")
                        : Display.group());
    }

    static Json json(Holders holders, BlockInfo block) {
        return new Json()
                .with("pointer", Bytes.pointer(block.address()))
                .with("size", block.size())
                .with("requested", block.requested())
                .with("af_lock", block.owned())
                .with("user_lock", block.userLocked())
                .with("held_by", holders.paths(List.of(block)))
                .with("tensor", holders.tensors(List.of(block)))
                .with("made", Json.of(block.madeAt()))
                .with("locked", Json.of(block.lockedAt()));
    }

    private static List<List<BlockInfo>> groups(Holders holders) {
        List<List<BlockInfo>> all = new Diagnosis(holders)
                .groups().stream().map(Diagnosis.Group::blocks).toList();
        int shown = Math.min(all.size(), MOST_ROWS - 4);
        Stream<BlockInfo> rest = Stream.concat(
                all.stream().skip(shown).flatMap(List::stream),
                holders.capture().blocks().filter(BlockInfo::isFree));
        Map<List<Boolean>, List<BlockInfo>> byLocks = rest.collect(groupingBy(
                block -> List.of(block.owned(), block.userLocked()), LinkedHashMap::new, Collectors.toList()));
        return Stream.concat(all.stream().limit(shown), byLocks.values().stream())
                .toList();
    }

    private static List<String> row(Holders holders, List<BlockInfo> blocks) {
        BlockInfo first = blocks.getFirst();
        List<String> paths = holders.paths(blocks);
        String heldBy = paths.isEmpty() && first.owned() ? "no path found" : Words.some(paths, 3);
        if (first.lockedAt() != null
                && blocks.stream().allMatch(block -> Objects.equals(block.lockedAt(), first.lockedAt()))) {
            heldBy += (heldBy.isEmpty() ? "" : ", ") + "lock in "
                    + first.lockedAt().label();
        }
        return List.of(
                blocks.size() == 1
                        ? Bytes.pointer(first.address())
                        : Words.count(blocks.size(), first.isFree() ? "block" : "buffer"),
                Bytes.formatLikeArrayFire(Words.size(blocks)),
                first.owned() ? "Yes" : "No",
                first.userLocked() ? "Yes" : "No",
                heldBy,
                holders.tensors(blocks));
    }
}
