package dev.tensorrepl.report.view;

import static java.util.Comparator.comparing;
import static java.util.stream.Collectors.groupingBy;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.common.Words;
import dev.tensorrepl.display.Display;
import dev.tensorrepl.memory.Capture;
import dev.tensorrepl.memory.Capture.BlockInfo;
import dev.tensorrepl.report.Finding;
import dev.tensorrepl.report.Holdings;
import dev.tensorrepl.report.Report;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** ArrayFire's table of blocks and locks, with who holds each. */
public final class BlocksView {
    private static final int MAX_ROWS = 40;
    private static final List<Display.Column> COLUMNS = List.of(
            Display.Column.right("POINTER"),
            Display.Column.right("SIZE"),
            Display.Column.right("AF LOCK"),
            Display.Column.right("USER LOCK"),
            Display.Column.left("HELD BY"),
            Display.Column.left("TENSOR"));

    private BlocksView() {}

    public static Display display(Report report, boolean all) {
        List<BlockInfo> blocks = sorted(report);
        boolean grouped = blocks.size() > MAX_ROWS && !all;
        List<List<BlockInfo>> rows =
                grouped ? groups(report) : blocks.stream().map(List::of).toList();
        return Display.group(
                new Display.Table(
                        COLUMNS,
                        rows.stream().map(row -> row(report.holdings(), row)).toList(),
                        true),
                Display.text(Totals.line(report.capture())),
                grouped
                        ? Display.text("Like buffers are grouped; --all lists all " + Words.number(blocks.size()) + ".")
                        : Display.group());
    }

    public static Json json(Report report) {
        return Totals.json(report.capture()).with("blocks", json(report.holdings(), sorted(report)));
    }

    static List<Json> json(Holdings holdings, List<BlockInfo> blocks) {
        return blocks.stream()
                .map(block -> new Json()
                        .with("pointer", Bytes.pointer(block.address()))
                        .with("size", block.size())
                        .with("requested", block.requested())
                        .with("af_lock", block.owned())
                        .with("user_lock", block.userLocked())
                        .with("held_by", holdings.paths(List.of(block)))
                        .with("tensor", holdings.describeTensors(List.of(block)))
                        .with("made", Places.json(block.madeAt()))
                        .with("locked", Places.json(block.lockedAt())))
                .toList();
    }

    private static List<BlockInfo> sorted(Report report) {
        return report.capture().blocks().sorted(comparing(BlockInfo::isFree)).toList();
    }

    private static List<List<BlockInfo>> groups(Report report) {
        List<List<BlockInfo>> all =
                report.findings().stream().map(Finding::blocks).toList();
        int shown = Math.min(all.size(), MAX_ROWS - 4);
        Stream<BlockInfo> rest = Stream.concat(
                all.stream().skip(shown).flatMap(List::stream),
                report.capture().blocks().filter(BlockInfo::isFree));
        Map<List<Boolean>, List<BlockInfo>> byLocks = rest.collect(groupingBy(
                block -> List.of(block.owned(), block.userLocked()), LinkedHashMap::new, Collectors.toList()));
        return Stream.concat(all.stream().limit(shown), byLocks.values().stream())
                .toList();
    }

    private static List<String> row(Holdings holdings, List<BlockInfo> blocks) {
        BlockInfo first = blocks.getFirst();
        List<String> paths = holdings.paths(blocks);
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
                Bytes.formatLikeArrayFire(Capture.size(blocks)),
                first.owned() ? "Yes" : "No",
                first.userLocked() ? "Yes" : "No",
                heldBy,
                holdings.describeTensors(blocks));
    }
}
