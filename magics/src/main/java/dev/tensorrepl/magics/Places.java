package dev.tensorrepl.magics;

import static java.util.Comparator.comparingLong;

import dev.tensorrepl.display.PlainText;
import dev.tensorrepl.memory.Capture.BlockInfo;
import dev.tensorrepl.memory.Place;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Blocks by the line at which they were made or locked. */
final class Places {
    private static final int WIDEST_CODE = 200;

    private Places() {}

    /** @param place null where no cell was on the stack, or tracing was off */
    record Share(@Nullable Place place, List<BlockInfo> blocks) {
        String label() {
            return place == null ? "an unknown place" : place.label();
        }

        String code() {
            return place == null ? "" : PlainText.cut(place.code(), WIDEST_CODE);
        }

        Json json() {
            return new Json()
                    .with("place", Json.of(place))
                    .with("buffers", blocks.size())
                    .with("bytes", Words.size(blocks));
        }
    }

    /** The largest first. */
    static List<Share> of(List<BlockInfo> blocks, Function<BlockInfo, @Nullable Place> placeOf) {
        Map<@Nullable Place, List<BlockInfo>> byPlace = new LinkedHashMap<>();
        blocks.forEach(block -> byPlace.computeIfAbsent(placeOf.apply(block), _ -> new ArrayList<>())
                .add(block));
        return byPlace.entrySet().stream()
                .map(entry -> new Share(entry.getKey(), entry.getValue()))
                .sorted(comparingLong(share -> -Words.size(share.blocks())))
                .toList();
    }
}
