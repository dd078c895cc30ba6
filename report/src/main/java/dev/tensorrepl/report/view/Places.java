package dev.tensorrepl.report.view;

import static java.util.Comparator.comparingLong;
import static java.util.stream.Collectors.groupingBy;

import dev.tensorrepl.common.PlainText;
import dev.tensorrepl.common.Words;
import dev.tensorrepl.display.Display;
import dev.tensorrepl.memory.Capture;
import dev.tensorrepl.memory.Capture.BlockInfo;
import dev.tensorrepl.memory.Place;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Blocks by the line at which they were made or locked. */
final class Places {
    private static final int MAX_CODE_LENGTH = 200;
    private static final int MAX_SHOWN = 2;

    private Places() {}

    /**
     * @param place null where no cell was on the stack, or tracing was off
     * @param callers the lines from which this one was reached
     */
    record Share(@Nullable Place place, List<BlockInfo> blocks, List<Share> callers) {
        String label() {
            return place == null ? "an unknown place" : place.label();
        }

        long bytes() {
            return Capture.size(blocks);
        }

        /** Its line, and under it those that called it. */
        List<Display.Detail> details(String verb, boolean all) {
            String code = place == null ? "" : PlainText.cut(place.code(), MAX_CODE_LENGTH);
            List<Display.Detail> details = new ArrayList<>();
            details.add(new Display.Detail(verb + label(), code, Display.Detail.Fit.CUT));
            details.addAll(Places.details(
                    "called in ",
                    all ? callers : callers.stream().map(Share::alone).toList(),
                    all));
            return details;
        }

        Json json() {
            return new Json()
                    .with("place", line(place))
                    .with("buffers", blocks.size())
                    .with("bytes", bytes())
                    .with("callers", callers.stream().map(Share::json).toList());
        }

        private Share alone() {
            return new Share(place, blocks, List.of());
        }
    }

    /** The largest first. */
    static List<Share> of(List<BlockInfo> blocks, Function<BlockInfo, @Nullable Place> placeOf) {
        Map<@Nullable Place, String> labels = new HashMap<>();
        return blocks.stream()
                .collect(groupingBy(
                        block -> labels.computeIfAbsent(
                                placeOf.apply(block), place -> place == null ? "" : place.label() + place.code()),
                        LinkedHashMap::new,
                        Collectors.toList()))
                .values()
                .stream()
                .map(here -> share(here, placeOf))
                .sorted(comparingLong(share -> -share.bytes()))
                .toList();
    }

    static List<Display.Detail> details(String verb, List<Share> shares, boolean all) {
        int shown = all || shares.size() == MAX_SHOWN + 1 ? shares.size() : Math.min(MAX_SHOWN, shares.size());
        List<Display.Detail> details = new ArrayList<>();
        shares.subList(0, shown).forEach(share -> details.addAll(share.details(verb, all)));
        if (shown < shares.size()) {
            details.add(new Display.Detail("and " + verb.strip(), Words.count(shares.size() - shown, "other place")));
        }
        return details;
    }

    /** With its callers. */
    static @Nullable Json json(@Nullable Place place) {
        Json line = line(place);
        return line == null || place == null || place.caller() == null
                ? line
                : line.with("caller", json(place.caller()));
    }

    private static @Nullable Json line(@Nullable Place place) {
        return place == null
                ? null
                : new Json()
                        .with("label", place.label())
                        .with("file", place.file())
                        .with("line", place.line())
                        .with("code", place.code());
    }

    private static Share share(List<BlockInfo> blocks, Function<BlockInfo, @Nullable Place> placeOf) {
        Function<BlockInfo, @Nullable Place> callerOf = block ->
                Optional.ofNullable(placeOf.apply(block)).map(Place::caller).orElse(null);
        List<BlockInfo> called =
                blocks.stream().filter(block -> callerOf.apply(block) != null).toList();
        return new Share(placeOf.apply(blocks.getFirst()), blocks, called.isEmpty() ? List.of() : of(called, callerOf));
    }
}
