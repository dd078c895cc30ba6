package dev.tensorrepl.report.view;

import static java.util.Comparator.comparingLong;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.groupingBy;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.common.Words;
import dev.tensorrepl.display.Display;
import dev.tensorrepl.memory.Allocation;
import dev.tensorrepl.memory.Capture;
import dev.tensorrepl.memory.context.Role;
import dev.tensorrepl.report.Holdings;
import dev.tensorrepl.report.fit.PeakRemedy;
import java.util.ArrayList;
import java.util.IntSummaryStatistics;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A model's memory in its own terms: parameters, gradients, optimizer state, and activations by layer. */
public final class RolesView {
    private static final int MAX_LAYERS = 4;
    private static final Pattern INDEX = Pattern.compile("\\[(\\d+)]");

    private final List<? extends Allocation> blocks;
    private final Function<Role.Layer, String> names;

    private final List<PeakRemedy> remedies;

    /** A view of what is allocated now. */
    public RolesView(List<? extends Allocation> blocks, Audience audience) {
        this(blocks, audience, noGrad(blocks));
    }

    public RolesView(List<? extends Allocation> blocks, Audience audience, List<PeakRemedy> remedies) {
        this.blocks = blocks;
        this.names = audience.models();
        this.remedies = remedies;
    }

    /** A row for each role, or nothing if there are no layers. */
    Display display(Verbosity verbosity) {
        if (blocks.stream().allMatch(block -> block.role().layer() == null)) {
            return remedies(remedies, verbosity);
        }
        List<Display.Entry> rows = sums().entrySet().stream()
                .filter(role -> role.getValue() > (verbosity.all() ? 0 : Capture.size(blocks) / 100))
                .sorted(comparingLong(role -> -role.getValue()))
                .map(role -> new Display.Entry(
                        Bytes.format(role.getValue()),
                        role.getKey(),
                        "",
                        role.getKey().equals("activations") ? details(verbosity) : List.of()))
                .toList();
        return Display.group(Display.text("\nBy role:"), new Display.Entries(rows), remedies(remedies, verbosity));
    }

    /** Two are shown however little room there is, since the first may be one that the user cannot take. */
    static Display remedies(List<PeakRemedy> remedies, Verbosity verbosity) {
        return PeakRemedy.display(
                remedies.stream().limit(Math.max(2, verbosity.fixes())).toList());
    }

    /** Such as {@code activations of net[0..3]}; empty unless layers made most of the blocks. */
    String describeActivations() {
        List<Allocation> made =
                activations().filter(block -> block.role().layer() != null).toList();
        if (Capture.size(made) <= Capture.size(blocks) / 2) {
            return "";
        }
        Map<String, List<String>> alike = made.stream()
                .map(block -> requireNonNull(block.role().layer()))
                .distinct()
                .map(layer -> names.apply(layer.model())
                        + repeated(layer).map(Role.Layer::path).orElse(""))
                .collect(
                        groupingBy(label -> INDEX.matcher(label).replaceAll("[*]"), TreeMap::new, Collectors.toList()));
        // A model stands for the layers in it.
        List<String> labels = alike.values().stream().map(RolesView::merged).toList();
        return "activations of "
                + Words.some(
                        labels.stream()
                                .filter(label -> labels.stream()
                                        .noneMatch(other -> !other.equals(label)
                                                && Holdings.atOrBelow(other).test(label)))
                                .toList(),
                        2);
    }

    public Json json() {
        return new Json()
                .with("roles", sums())
                .with(
                        "activations",
                        layers().stream()
                                .map(layer ->
                                        new Json().with("layer", layer.getKey()).with("bytes", layer.getValue()))
                                .toList())
                .with(
                        "remedies",
                        remedies.stream()
                                .map(remedy -> new Json()
                                        .with("code", remedy.code())
                                        .with("advice", remedy.advice())
                                        .with("frees", remedy.frees()))
                                .toList());
    }

    private Map<String, Long> sums() {
        Map<String, Long> sums = new LinkedHashMap<>();
        Stream.of("parameters", "gradients", "optimizer", "activations", "other")
                .forEach(role -> sums.put(role, 0L));
        blocks.forEach(block -> sums.merge(
                block.role().kind().isActivation()
                        ? "activations"
                        : block.role().kind().name().toLowerCase(Locale.ROOT),
                block.size(),
                Long::sum));
        return sums;
    }

    private List<Display.Detail> details(Verbosity verbosity) {
        List<Map.Entry<String, Long>> layers = layers();
        int most = verbosity.all() ? layers.size() : Math.min(MAX_LAYERS, verbosity.findings());
        int shown = layers.size() <= most + 1 ? layers.size() : most;
        List<Display.Detail> details = new ArrayList<>();
        layers.subList(0, shown)
                .forEach(layer -> details.add(new Display.Detail(Bytes.format(layer.getValue()), layer.getKey())));
        if (shown < layers.size()) {
            details.add(new Display.Detail(
                    Bytes.format(layers.stream()
                            .skip(shown)
                            .mapToLong(Map.Entry::getValue)
                            .sum()),
                    Words.count(layers.size() - shown, "other layer")));
        }
        return details;
    }

    /** The largest first. Layers count toward the part of a repeated block that they are in. */
    private List<Map.Entry<String, Long>> layers() {
        Map<String, List<Allocation>> alike = new TreeMap<>();
        activations()
                .forEach(block -> alike.computeIfAbsent(
                                INDEX.matcher(label(block.role())).replaceAll("[*]"), _ -> new ArrayList<>())
                        .add(block));
        return alike.values().stream()
                .map(group -> Map.entry(
                        merged(group.stream().map(block -> label(block.role())).toList()), Capture.size(group)))
                .sorted(comparingLong(layer -> -layer.getValue()))
                .toList();
    }

    private String label(Role role) {
        Role.Layer layer = role.layer();
        return layer == null
                ? (role.kind() == Role.Kind.BACKWARD
                        ? "their gradients, in backward"
                        : "outside any layer, as a loss is")
                : names.apply(layer.model())
                        + layer.path().replaceFirst("^([^\\[]*\\[\\d+](\\.\\w+|\\[\\d+])?).*", "$1");
    }

    /** Such as {@code net.blocks[0..5].attention}. */
    private static String merged(List<String> labels) {
        List<List<Integer>> indices = labels.stream()
                .distinct()
                .map(label -> INDEX.matcher(label)
                        .results()
                        .map(index -> Integer.valueOf(index.group(1)))
                        .toList())
                .toList();
        Iterator<Integer> position = Stream.iterate(0, k -> k + 1).iterator();
        return INDEX.matcher(labels.getFirst()).replaceAll(_ -> {
            int k = position.next();
            IntSummaryStatistics range =
                    indices.stream().mapToInt(each -> each.get(k)).summaryStatistics();
            return "[" + range.getMin() + (range.getMax() > range.getMin() ? ".." + range.getMax() : "") + "]";
        });
    }

    /** Is empty unless a graph that no backward pass has used has a tenth of the memory, and nothing shows that a model is trained. */
    private static List<PeakRemedy> noGrad(List<? extends Allocation> blocks) {
        long saved = Capture.size(blocks.stream()
                .filter(block -> block.role().kind() == Role.Kind.SAVED)
                .toList());
        boolean trained = blocks.stream()
                .anyMatch(block -> block.role().kind() == Role.Kind.GRADIENTS
                        || block.role().kind() == Role.Kind.OPTIMIZER);
        return trained
                        || saved <= Capture.size(blocks) / 10
                        || blocks.stream().allMatch(block -> block.role().layer() == null)
                ? List.of()
                : List.of(new PeakRemedy(null, PeakRemedy.NO_GRAD, saved));
    }

    /** The outermost layer around one that is an element of a list. */
    private static Optional<Role.Layer> repeated(Role.@Nullable Layer layer) {
        return layer == null
                ? Optional.empty()
                : repeated(layer.parent).or(() -> Optional.of(layer).filter(_ -> layer.step.endsWith("]")));
    }

    private Stream<Allocation> activations() {
        return blocks.stream()
                .<Allocation>map(block -> block)
                .filter(block -> block.role().kind().isActivation());
    }
}
