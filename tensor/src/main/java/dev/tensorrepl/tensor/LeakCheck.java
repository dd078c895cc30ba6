package dev.tensorrepl.tensor;

import static java.util.Comparator.comparingLong;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.common.Words;
import dev.tensorrepl.memory.Capture.BlockInfo;
import dev.tensorrepl.memory.Place;
import dev.tensorrepl.memory.context.ThreadScope;
import dev.tensorrepl.memory.gc.HolderNames;
import dev.tensorrepl.tensor.backend.Backend;
import dev.tensorrepl.tensor.core.CodePlace;
import java.lang.ref.Reference;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Compares what the calling thread's buffers take before and after a block of code, so other threads change nothing. */
final class LeakCheck {
    private static final int MAX_PLACES = 10;
    private static final String OUR_PACKAGES = "dev.tensorrepl.";
    private static final StackWalker WALKER = StackWalker.getInstance(StackWalker.Option.RETAIN_CLASS_REFERENCE);

    private LeakCheck() {}

    static void run(Backend backend, Runnable code) {
        backend.allocator().setLocatorIfAbsent(LeakCheck::caller);
        List<BlockInfo> before = alive(backend);
        List<BlockInfo> after;
        try (ThreadScope _ = ThreadScope.open()) {
            code.run();
            after = alive(backend);
        } finally {
            // What the code stored in the objects that it captured has leaked, even if this was their last use.
            Reference.reachabilityFence(code);
        }
        long growth = bytes(after) - bytes(before);
        if (growth > 0) {
            List<BlockInfo> left = suspects(without(after, before), without(before, after));
            throw new AssertionError(describe(left, growth) + holders(left, code));
        }
    }

    private static String holders(List<BlockInfo> left, Runnable code) {
        Set<Long> serials = left.stream().map(BlockInfo::serial).collect(toSet());
        List<String> paths =
                HolderNames.find().map(names -> names.pathsTo(serials, code)).orElse(List.of());
        return paths.isEmpty() ? "" : "\n  held by " + Words.some(paths, MAX_PLACES);
    }

    private static List<BlockInfo> alive(Backend backend) {
        backend.trim();
        backend.allocator().collect();
        return backend.allocator().blocksOfThisThread();
    }

    private static List<BlockInfo> without(List<BlockInfo> blocks, List<BlockInfo> others) {
        Set<Long> serials = others.stream().map(BlockInfo::serial).collect(toSet());
        return blocks.stream()
                .filter(block -> !serials.contains(block.serial()))
                .toList();
    }

    /** The new buffers, less those that plainly took the place of freed ones. */
    private static List<BlockInfo> suspects(List<BlockInfo> made, List<BlockInfo> freed) {
        Map<Long, List<BlockInfo>> freedBySize = freed.stream().collect(groupingBy(BlockInfo::requested));
        List<BlockInfo> suspects = new ArrayList<>();
        made.stream().collect(groupingBy(BlockInfo::requested)).forEach((size, blocks) -> {
            List<BlockInfo> old = freedBySize.getOrDefault(size, List.of());
            if (blocks.size() > old.size()) {
                Map<String, Long> freedAt = old.stream().collect(groupingBy(LeakCheck::place, counting()));
                blocks.stream()
                        .collect(groupingBy(LeakCheck::place))
                        .forEach((place, here) -> here.stream()
                                .skip(freedAt.getOrDefault(place, 0L))
                                .forEach(suspects::add));
            }
        });
        return suspects;
    }

    private static String describe(List<BlockInfo> left, long growth) {
        String net = growth == bytes(left) ? "" : ", which is " + Bytes.format(growth) + " more than was freed";
        return left.stream().collect(groupingBy(LeakCheck::place)).entrySet().stream()
                .sorted(comparingLong(place -> -bytes(place.getValue())))
                .limit(MAX_PLACES)
                .map(place -> "\n  " + amount(place.getValue()) + " made in " + place.getKey())
                .collect(joining("", amount(left) + " left behind" + net + ":", ""));
    }

    private static String place(BlockInfo block) {
        Place place = block.madeAt();
        return place == null ? "an unknown place" : place.label() + "  " + place.code();
    }

    private static String amount(List<BlockInfo> blocks) {
        return Bytes.format(bytes(blocks)) + " in " + blocks.size() + (blocks.size() == 1 ? " buffer" : " buffers");
    }

    private static long bytes(List<BlockInfo> blocks) {
        return blocks.stream().mapToLong(BlockInfo::requested).sum();
    }

    /** A stack walk is dear, so only code under a check gets one. */
    private static @Nullable Place caller() {
        if (!ThreadScope.isActive()) {
            return null;
        }
        return WALKER.walk(frames -> frames.filter(frame -> !isPlumbing(frame.getDeclaringClass()))
                        .findFirst())
                .map(frame -> new CodePlace(
                        requireNonNullElse(frame.getFileName(), frame.getClassName()),
                        frame.getLineNumber(),
                        frame.getClassName() + "." + frame.getMethodName(),
                        null))
                .orElse(null);
    }

    private static boolean isPlumbing(Class<?> type) {
        String name = type.getPackageName() + ".";
        return type.getClassLoader() == null
                || name.startsWith(OUR_PACKAGES + "tensor.")
                || name.startsWith(OUR_PACKAGES + "memory.");
    }
}
