package dev.tensorrepl.tensor;

import static java.util.Comparator.comparingLong;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;

import dev.tensorrepl.memory.Allocator;
import dev.tensorrepl.memory.Bytes;
import dev.tensorrepl.memory.Capture;
import dev.tensorrepl.memory.Place;
import java.lang.ref.Reference;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Finds the buffers that a block of code leaves behind. */
final class LeakCheck {
    private static final int MOST_PLACES = 10;
    private static final String OUR_PACKAGES = "dev.tensorrepl.";
    private static final StackWalker WALKER = StackWalker.getInstance(StackWalker.Option.RETAIN_CLASS_REFERENCE);

    private LeakCheck() {}

    private record Frame(StackTraceElement element) implements Place {
        @Override
        public String label() {
            return file() + ":" + line();
        }

        @Override
        public String file() {
            return requireNonNullElse(element.getFileName(), element.getClassName());
        }

        @Override
        public int line() {
            return element.getLineNumber();
        }

        @Override
        public String code() {
            return element.getClassName() + "." + element.getMethodName();
        }
    }

    static void run(Allocator allocator, Runnable code) {
        long before = allocator
                .capture()
                .blocks()
                .mapToLong(Capture.BlockInfo::serial)
                .max()
                .orElse(0);
        Supplier<@Nullable Place> usual = allocator.setLocator(LeakCheck::caller);
        if (!usual.equals(Allocator.NOWHERE)) {
            allocator.setLocator(usual);
        }
        try {
            code.run();
            allocator.collect();
        } finally {
            allocator.setLocator(usual);
            // What the code stored in the objects that it captured has leaked, even if this was their last use.
            Reference.reachabilityFence(code);
        }
        List<Capture.BlockInfo> left = allocator
                .capture()
                .allocatedBlocks()
                .filter(block -> block.serial() > before)
                .toList();
        if (!left.isEmpty()) {
            throw new AssertionError(describe(left));
        }
    }

    private static String describe(List<Capture.BlockInfo> left) {
        return left.stream()
                .collect(groupingBy(block -> block.madeAt() == null
                        ? "an unknown place"
                        : block.madeAt().label() + "  " + block.madeAt().code()))
                .entrySet()
                .stream()
                .sorted(comparingLong(place -> -bytes(place.getValue())))
                .limit(MOST_PLACES)
                .map(place -> "\n  " + amount(place.getValue()) + " made in " + place.getKey())
                .collect(joining("", amount(left) + " left behind:", ""));
    }

    private static String amount(List<Capture.BlockInfo> blocks) {
        return Bytes.format(bytes(blocks)) + " in " + blocks.size() + (blocks.size() == 1 ? " buffer" : " buffers");
    }

    private static long bytes(List<Capture.BlockInfo> blocks) {
        return blocks.stream().mapToLong(Capture.BlockInfo::requested).sum();
    }

    private static @Nullable Place caller() {
        return WALKER.walk(frames -> frames.filter(frame -> !isPlumbing(frame.getDeclaringClass()))
                        .findFirst())
                .map(frame -> new Frame(frame.toStackTraceElement()))
                .orElse(null);
    }

    private static boolean isPlumbing(Class<?> type) {
        String name = type.getPackageName() + ".";
        return type.getClassLoader() == null
                || name.startsWith(OUR_PACKAGES + "tensor.")
                || name.startsWith(OUR_PACKAGES + "memory.");
    }
}
