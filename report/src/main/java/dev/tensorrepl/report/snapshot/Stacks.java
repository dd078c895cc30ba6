package dev.tensorrepl.report.snapshot;

import dev.tensorrepl.common.pickle.Builder;
import dev.tensorrepl.report.trace.Line;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Turns PyTorch's stacks into lines: the innermost frame of the user's own code, and the library call beneath it. */
final class Stacks {
    private static final int MAX_CALLERS = 6;

    /** Only this many distinct frames are remembered, which bounds the memory that a file takes. */
    private static final int MAX_FRAMES = 200_000;

    private record Text(String file, long line, String function) {}

    /** What matters of a stack. Where it has none of the user's frames, the innermost of a library stands in. */
    private record Gist(
            List<Frame> users,
            @Nullable Frame called,
            @Nullable Frame innermost,
            @Nullable Frame backward,
            @Nullable Frame op,
            boolean workspace,
            Line.Work work) {}

    private final Map<Text, Frame> frames = new HashMap<>();
    private final Map<Gist, Line> lines = new HashMap<>();

    Frame frame(String file, long line, String function) {
        if (frames.size() > MAX_FRAMES) {
            frames.clear();
        }
        return frames.computeIfAbsent(new Text(file, line, function), _ -> Frame.of(file, line, function));
    }

    /** Takes frames from the innermost on, and gives a {@link Line}. */
    Builder.Items stack() {
        return new Builder.Items() {
            private final List<Frame> users = new ArrayList<>();
            private @Nullable Frame called;
            private @Nullable Frame innermost;
            private @Nullable Frame backward;
            private @Nullable Frame op;
            private boolean workspace;
            private Line.Work work = Line.Work.OTHER;

            @Override
            public void add(Object item) throws IOException {
                if (!(item instanceof Frame frame)) {
                    throw new IOException("one of its stacks has something that is not a frame");
                }
                work = frame.work().compareTo(work) > 0 ? frame.work() : work;
                workspace |= frame.kind() == Frame.Kind.WORKSPACE;
                if (frame.kind() == Frame.Kind.USER && users.size() <= MAX_CALLERS) {
                    users.add(frame);
                } else if (users.isEmpty() && frame.kind() == Frame.Kind.LIBRARY) {
                    called = frame;
                    innermost = innermost == null ? frame : innermost;
                } else if (users.isEmpty() && frame.kind() == Frame.Kind.OP && innermost == null) {
                    op = frame;
                } else if (frame.kind() == Frame.Kind.BACKWARD && backward == null) {
                    backward = frame;
                }
            }

            @Override
            public Object finish() {
                return lines.computeIfAbsent(
                        new Gist(users, called, innermost, backward, op, workspace, work), Stacks::line);
            }
        };
    }

    private static Line line(Gist gist) {
        String op = gist.workspace ? Line.WORKSPACE : gist.op == null ? "" : gist.op.function();
        if (!gist.users.isEmpty()) {
            String call = gist.workspace || gist.called == null || gist.innermost == null
                    ? op
                    : gist.called.qualified()
                            + (gist.called.equals(gist.innermost)
                                    ? ""
                                    : " > " + gist.innermost.label() + " " + gist.innermost.function());
            Line caller = null;
            for (Frame frame : gist.users.subList(1, gist.users.size()).reversed()) {
                caller = line(frame, "", gist, caller);
            }
            return line(gist.users.getFirst(), call, gist, caller);
        } else if (gist.innermost != null) {
            return new Line(
                    gist.innermost.label(),
                    gist.innermost.file(),
                    gist.innermost.line(),
                    gist.innermost.qualified() + ", with no frame of yours",
                    op,
                    gist.work,
                    null);
        }
        return gist.backward != null
                ? new Line(
                        "the backward pass",
                        "",
                        0,
                        "no Python frame",
                        gist.workspace ? op : gist.backward.function(),
                        gist.work,
                        null)
                : Line.labelled("native code", "no Python frame", op);
    }

    private static Line line(Frame frame, String call, Gist gist, @Nullable Line caller) {
        return new Line(frame.label(), frame.file(), frame.line(), frame.function(), call, gist.work, caller);
    }
}
