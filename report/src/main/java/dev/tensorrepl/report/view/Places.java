package dev.tensorrepl.report.view;

import static java.util.Comparator.comparingLong;
import static java.util.stream.Collectors.groupingBy;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.common.PlainText;
import dev.tensorrepl.common.Words;
import dev.tensorrepl.display.Display;
import dev.tensorrepl.memory.Allocation;
import dev.tensorrepl.memory.Capture;
import dev.tensorrepl.memory.Place;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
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
    record Share<T extends Allocation>(@Nullable Place place, List<T> blocks, List<Share<T>> callers) {
        String label() {
            return Places.label(place);
        }

        int buffers() {
            return blocks.stream().mapToInt(Allocation::buffers).sum();
        }

        long bytes() {
            return Capture.size(blocks);
        }

        /** Its line, and under it those that called it. */
        List<Display.Detail> details(String verb, boolean all) {
            List<Display.Detail> details = new ArrayList<>();
            details.add(detail(verb, place));
            details.addAll(calls(all));
            details.addAll(Places.details(
                    "called in ",
                    all ? callers : callers.stream().map(Share::alone).toList(),
                    all));
            return details;
        }

        /** The library calls that the line made, the largest first. */
        List<Display.Detail> calls(boolean all) {
            List<Map.Entry<String, Long>> calls = bytesByCall();
            return calls.stream()
                    .limit(all ? calls.size() : 1)
                    .map(call -> new Display.Detail(
                            call.getValue() == bytes() ? "calls" : Bytes.format(call.getValue()) + " in",
                            call.getKey(),
                            all ? Display.Detail.Fit.WRAP : Display.Detail.Fit.CUT))
                    .toList();
        }

        Json json() {
            Json json = new Json()
                    .with("place", line(place))
                    .with("buffers", buffers())
                    .with("bytes", bytes())
                    .with("callers", callers.stream().map(Share::json).toList());
            List<Json> calls = bytesByCall().stream()
                    .map(call -> new Json().with("call", call.getKey()).with("bytes", call.getValue()))
                    .toList();
            return calls.isEmpty() ? json : json.with("calls", calls);
        }

        /** A caller's line made none. */
        private List<Map.Entry<String, Long>> bytesByCall() {
            Map<String, Long> sums = new TreeMap<>();
            for (T block : blocks) {
                Place made = block.madeAt();
                if (made != null
                        && place != null
                        && !made.call().isEmpty()
                        && made.line() == place.line()
                        && made.file().equals(place.file())) {
                    sums.merge(made.call(), block.size(), Long::sum);
                }
            }
            return sums.entrySet().stream()
                    .sorted(comparingLong(sum -> -sum.getValue()))
                    .toList();
        }

        private Share<T> alone() {
            return new Share<>(place, blocks, List.of());
        }
    }

    /** The largest first. */
    static <T extends Allocation> List<Share<T>> of(List<T> blocks, Function<T, @Nullable Place> placeOf) {
        Map<@Nullable Place, String> labels = new HashMap<>();
        return blocks.stream()
                .collect(groupingBy(
                        block -> labels.computeIfAbsent(
                                placeOf.apply(block),
                                place -> place == null ? "" : place.label() + place.file() + place.code()),
                        LinkedHashMap::new,
                        Collectors.toList()))
                .values()
                .stream()
                .map(here -> share(here, placeOf))
                .sorted(comparingLong(share -> -share.bytes()))
                .toList();
    }

    static <T extends Allocation> List<Display.Detail> details(String verb, List<Share<T>> shares, boolean all) {
        int shown = all || shares.size() == MAX_SHOWN + 1 ? shares.size() : Math.min(MAX_SHOWN, shares.size());
        List<Display.Detail> details = new ArrayList<>();
        shares.subList(0, shown).forEach(share -> details.addAll(share.details(verb, all)));
        if (shown < shares.size()) {
            details.add(new Display.Detail("and " + verb.strip(), Words.count(shares.size() - shown, "other place")));
        }
        return details;
    }

    static String label(@Nullable Place place) {
        return place == null ? "an unknown place" : place.label();
    }

    static Display.Detail detail(String verb, @Nullable Place place) {
        String code = place == null ? "" : PlainText.cut(place.code(), MAX_CODE_LENGTH);
        return new Display.Detail(verb + label(place), code, Display.Detail.Fit.CUT);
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

    private static <T extends Allocation> Share<T> share(List<T> blocks, Function<T, @Nullable Place> placeOf) {
        Function<T, @Nullable Place> callerOf = block ->
                Optional.ofNullable(placeOf.apply(block)).map(Place::caller).orElse(null);
        List<T> called =
                blocks.stream().filter(block -> callerOf.apply(block) != null).toList();
        return new Share<>(
                placeOf.apply(blocks.getFirst()), blocks, called.isEmpty() ? List.of() : of(called, callerOf));
    }
}
