package dev.tensorrepl.memory.policy;

import static dev.tensorrepl.common.Bytes.MIB;
import static dev.tensorrepl.memory.policy.PyTorchPolicy.BANDS;
import static java.util.stream.Collectors.joining;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/** The text of {@code PYTORCH_CUDA_ALLOC_CONF}. */
public final class PyTorchSettings {
    /** Stands for the empty text. */
    public static final String NONE = "default";

    private static final String SPLIT = "max_split_size_mb";
    private static final String REST = "max_non_split_rounding_mb";
    private static final String ROUNDUP = "roundup_power2_divisions";
    private static final String LARGE = "large_segment_size_mb";
    private static final String EXPAND = "expandable_segments";

    /** The settings that do not choose where a block goes. What they release or refuse shows in the trace. */
    private static final Pattern HARMLESS = Pattern.compile(
            "(garbage_collection_threshold|per_process_memory_fraction|throw_on_\\w+|pinned_\\w+|release_lock_on_\\w+"
                    + "|expandable_segments_reserve\\w*|graph_capture_record_stream_reuse):.+|backend:native");

    private PyTorchSettings() {}

    /** Reads settings that a user wants to try. It refuses by name what is wrong, or is not modelled. */
    public static PyTorchPolicy parse(String text) {
        return parse(text, false);
    }

    /** Reads the settings of a recording, and passes over those that make no difference to it. */
    public static PyTorchPolicy parseRecorded(String text) {
        return parse(text, true);
    }

    private static PyTorchPolicy parse(String text, boolean recorded) {
        PyTorchPolicy usual = PyTorchPolicy.DEFAULT;
        long maxSplit = usual.maxSplit();
        long maxRest = Policy.UNLIMITED;
        long large = usual.largeSegment();
        List<Integer> divisions = usual.divisions();
        boolean expands = false;
        for (String setting : text.replaceAll("[\\s\"']", "")
                .replaceFirst("^PYTORCH_\\w+=", "")
                .split(",(?![^\\[]*])")) {
            String value = setting.substring(setting.indexOf(':') + 1);
            switch (setting.replaceFirst(":.*", "")) {
                case "", NONE -> {}
                case SPLIT -> maxSplit = mebibytes(SPLIT, value);
                case REST -> maxRest = mebibytes(REST, value);
                case LARGE -> large = mebibytes(LARGE, value);
                case ROUNDUP -> divisions = divisions(value);
                case EXPAND -> {
                    require(value.matches("(?i)true|false"), EXPAND + " is True or False, not '" + value + "'");
                    expands = Boolean.parseBoolean(value);
                }
                default ->
                    require(
                            recorded && HARMLESS.matcher(setting).matches(),
                            "the setting '" + setting + "' is not modelled; these are: "
                                    + String.join(", ", EXPAND, SPLIT, REST, LARGE, ROUNDUP) + ", each as name:value");
            }
        }
        require(large > 10 * MIB, LARGE + " is above 10, not " + large / MIB);
        require(maxSplit >= large, SPLIT + " is at least " + large / MIB + ", not " + maxSplit / MIB);
        require(maxRest >= large, REST + " is at least " + large / MIB + ", not " + maxRest / MIB);
        return new PyTorchPolicy(
                maxSplit, maxRest == Policy.UNLIMITED ? large : maxRest, large, divisions, expands, false);
    }

    public static String format(PyTorchPolicy policy) {
        List<String> settings = changes(policy);
        return settings.isEmpty() ? NONE : String.join(",", settings);
    }

    /** Returns a policy's settings that are not the default, each as {@code name:value}. */
    public static List<String> changes(PyTorchPolicy policy) {
        List<String> settings = new ArrayList<>();
        if (policy.expands()) {
            settings.add(EXPAND + ":True");
        }
        if (policy.maxSplit() != Policy.UNLIMITED) {
            settings.add(SPLIT + ":" + policy.maxSplit() / MIB);
        }
        if (policy.largeSegment() != PyTorchPolicy.DEFAULT.largeSegment()) {
            settings.add(LARGE + ":" + policy.largeSegment() / MIB);
        }
        if (policy.maxUnsplitRest() != policy.largeSegment()) {
            settings.add(REST + ":" + policy.maxUnsplitRest() / MIB);
        }
        List<Integer> divisions = policy.divisions();
        if (Set.copyOf(divisions).size() > 1) {
            settings.add(IntStream.range(0, BANDS)
                    .mapToObj(band -> (1 << band) + ":" + divisions.get(band))
                    .collect(joining(",", ROUNDUP + ":[", "]")));
        } else if (divisions.getFirst() > 1) {
            settings.add(ROUNDUP + ":" + divisions.getFirst());
        }
        return settings;
    }

    /** Reads one number, or a list such as {@code [256:1,512:2,>:4]}, whose first entry also covers the sizes below it. */
    private static List<Integer> divisions(String value) {
        if (!value.matches("\\[.*]")) {
            return Collections.nCopies(BANDS, powerOfTwo(value));
        }
        Integer[] bands = PyTorchPolicy.DEFAULT.divisions().toArray(Integer[]::new);
        int next = 0;
        for (String entry : value.substring(1, value.length() - 1).split(",")) {
            String[] parts = entry.split(":");
            require(parts.length == 2, ROUNDUP + " takes entries such as 256:1 and >:4, not '" + entry + "'");
            int band = parts[0].equals(">")
                    ? BANDS - 1
                    : Math.min(BANDS - 1, Integer.numberOfTrailingZeros(powerOfTwo(parts[0])));
            Arrays.fill(bands, next == 0 || parts[0].equals(">") ? next : band, band + 1, powerOfTwo(parts[1]));
            next = band + 1;
        }
        return List.of(bands);
    }

    private static int powerOfTwo(String value) {
        require(
                value.matches("\\d{1,6}") && Integer.bitCount(Integer.parseInt(value)) <= 1,
                ROUNDUP + " takes powers of two, not '" + value + "'");
        return Integer.parseInt(value);
    }

    private static long mebibytes(String name, String value) {
        require(value.matches("\\d{1,9}"), name + " is a whole number of MiB, not '" + value + "'");
        return Long.parseLong(value) * MIB;
    }

    private static void require(boolean condition, String problem) {
        if (!condition) {
            throw new IllegalArgumentException(problem);
        }
    }
}
