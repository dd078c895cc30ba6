package dev.tensorrepl.holders.census;

import static java.util.Objects.requireNonNull;

import dev.tensorrepl.common.RawMemory;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Labels each object with its {@link Share}, by a walk from each landmark up to the other landmarks. */
final class Walk {
    private static final int STEPS_BETWEEN_CHECKS = 1 << 16;
    private static final int ELEMENTS_AT_ONCE = 256;
    private static final int MAX_TARGETS_KEPT = 2_000;

    /** So that the time stays linear, objects change their share only this often on average. */
    private static final int SPLITS_PER_OBJECT = 3;

    private static final int SPLITS_FOR_EACH_LANDMARK = 2_000;

    /** The collector has moved the objects. */
    static final class Disturbed extends RuntimeException {
        private static final long serialVersionUID = 1;
    }

    final List<Share> shares = new ArrayList<>();

    private final Outline outline;
    private final Shapes shapes;
    private final Labels labels;
    private final Census.Rules rules;
    private final List<Shapes.Shape> met = new ArrayList<>();
    private @Nullable Object[] stack = new Object[1 << 10];

    /** For an array on the stack, where to go on. */
    private int[] positions = new int[stack.length];

    private int depth;
    private int steps;
    private long splitsLeft;
    private Landmark current;
    private @Nullable Share fresh;

    Walk(Outline outline, Shapes shapes, Labels labels, Census.Rules rules) {
        this.outline = outline;
        this.shapes = shapes;
        this.labels = labels;
        this.rules = rules;
        this.current = outline.landmarks.getFirst();
    }

    void run() {
        for (Landmark landmark : outline.landmarks) {
            shares.add(landmark.own);
            if (landmark.object != null) {
                labels.set(landmark.object, labels.locate(landmark.object), landmark.label);
                landmark.own.add(ClassLayout.shallowSize(landmark.object), 1);
            }
        }
        outline.landmarks.forEach(this::walk);
        check();
    }

    private void walk(Landmark landmark) {
        current = landmark;
        fresh = null;
        splitsLeft = Math.max(splitsLeft, SPLITS_FOR_EACH_LANDMARK);
        if (landmark.object == null) {
            outline.rest.forEach(this::visit);
        } else if (landmark.open) {
            shapes.children(landmark.object).stream()
                    .filter(child -> !outline.byObject.containsKey(child))
                    .forEach(this::visit);
        } else {
            landmark.leadsToTarget = shapes.of(landmark.object).target;
            push(landmark.object, 0);
        }
        while (depth > 0) {
            Object object = requireNonNull(stack[--depth]);
            stack[depth] = null;
            read(object, positions[depth]);
        }
        landmark.commonest = met.stream()
                .max(Comparator.comparingLong(shape -> shape.bytes))
                .<Class<?>>map(shape -> shape.type)
                .orElse(null);
        met.forEach(shape -> shape.bytes = 0);
        met.clear();
    }

    private void read(Object object, int position) {
        if (object instanceof Object[] elements) {
            int end = (int) Math.min(elements.length, (long) position + ELEMENTS_AT_ONCE);
            if (end < elements.length) {
                push(object, end);
            }
            for (int i = position; i < end; i++) {
                visit(elements[i]);
            }
            return;
        }
        Shapes.Shape shape = shapes.of(object);
        for (long offset : shape.layout.offsets) {
            visit(RawMemory.reference(object, offset));
        }
        if (shape.threadLocal) {
            rules.valuesOf(object).forEach(this::visit);
        }
    }

    private void visit(@Nullable Object object) {
        if (++steps % STEPS_BETWEEN_CHECKS == 0) {
            check();
        }
        if (object == null) {
            return;
        }
        Shapes.Shape shape = shapes.of(object);
        if (shape.skipped) {
            noteIfTarget(object, shape);
            return;
        }
        long location = labels.locate(object);
        int label = labels.get(object, location);
        Share old = label == 0 ? null : shares.get(label - 1);
        Share share = old == null ? freshShare() : moved(old);
        if (share == null) {
            return;
        }
        long size = shape.layout.sizeOf(object);
        labels.set(object, location, share.label);
        share.add(size, 1);
        if (old != null) {
            old.add(-size, -1);
        }
        if (shape.bytes == 0) {
            met.add(shape);
        }
        shape.bytes += size;
        current.objects++;
        current.bytes += size;
        noteIfTarget(object, shape);
        if (!shape.leaf) {
            push(object, 0);
        }
    }

    private Share freshShare() {
        splitsLeft += SPLITS_PER_OBJECT;
        if (fresh == null) {
            fresh = newShare(null);
        }
        return fresh;
    }

    /** The share that an object of another goes to, or null if the walk ends at it. */
    private @Nullable Share moved(Share old) {
        if (old.holder.equals(current)) {
            return null;
        } else if (old.equals(old.holder.own)) {
            touch(old.holder);
            return null;
        }
        boolean known = old.split != null && old.split.holder.equals(current);
        // Each landmark that is still to come may need a label of its own.
        boolean labelsLeft = shares.size() + outline.landmarks.size() < Labels.MAX;
        if (--splitsLeft < 0 || !(known || labelsLeft)) {
            current.exact = false;
            touch(old.holder);
            return null;
        } else if (!known) {
            old.split = newShare(old);
        }
        return old.split;
    }

    private Share newShare(@Nullable Share splitFrom) {
        Share share = new Share(shares.size() + 1, current, splitFrom);
        shares.add(share);
        current.shares.add(share);
        return share;
    }

    private void touch(Landmark other) {
        if (!current.equals(other.contactOf)) {
            other.contactOf = current;
            current.contacts.add(other);
        }
    }

    private void noteIfTarget(Object object, Shapes.Shape shape) {
        if (shape.target) {
            current.leadsToTarget = true;
            if (++current.targetCount <= MAX_TARGETS_KEPT) {
                current.targets.add(object);
            }
        }
    }

    private void push(Object object, int position) {
        if (depth == stack.length) {
            stack = Arrays.copyOf(stack, 2 * depth);
            positions = Arrays.copyOf(positions, 2 * depth);
        }
        stack[depth] = object;
        positions[depth++] = position;
    }

    private void check() {
        rules.checkInterrupt();
        if (!labels.areValid()) {
            throw new Disturbed();
        }
    }
}
