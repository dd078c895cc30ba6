package dev.tensorrepl.report.diagnosis;

import dev.tensorrepl.common.Words;
import dev.tensorrepl.holders.Node;
import dev.tensorrepl.holders.ObjectGraph;
import dev.tensorrepl.holders.Root;
import dev.tensorrepl.holders.census.Landmark;
import dev.tensorrepl.holders.heap.Heap;
import dev.tensorrepl.holders.jdk.JdkThreads;
import dev.tensorrepl.report.Fix;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.Timer;
import java.util.concurrent.ScheduledThreadPoolExecutor;

/**
 * The cancelled tasks that a scheduler keeps until they are due, and the fix that removes them and no others.
 *
 * @param scheduler a pool, or the thread of a {@link Timer}
 */
record CancelledTasks(Node scheduler, boolean isTimer, long count, long bytes) {
    /** Returns nothing unless some landmarks are all inside one scheduler, and its cancelled tasks are much of their bytes. */
    static Optional<CancelledTasks> in(List<Landmark> holders, long bytes, ObjectGraph graph) {
        List<Integer> schedulers = holders.stream()
                .map(holder -> schedulerAbove(holder, graph.jdk().threads))
                .distinct()
                .toList();
        Node node = schedulers.size() == 1 ? graph.nodeOf(schedulers.getFirst()) : null;
        if (node == null) {
            return Optional.empty();
        }
        JdkThreads.Tasks tasks = graph.jdk().threads.tasksOf(node.object);
        boolean timer = graph.classOf(node).isA(Thread.class);
        // A cancelled future has let go of its code, but a timer's task keeps all its fields.
        long freed = timer
                ? (long) ((double) (bytes - tasks.arrayBytes()) * tasks.cancelled() / Math.max(1, tasks.count()))
                : tasks.cancelledBytes();
        return Optional.of(new CancelledTasks(node, timer, tasks.cancelled(), freed))
                .filter(_ -> freed > bytes / 4 && freed <= bytes);
    }

    String remark() {
        return "a queue with " + Words.count(count, "cancelled task");
    }

    Fix purge(Set<Root> roots, FixSimulation simulation) {
        Class<?> api = isTimer ? Timer.class : ScheduledThreadPoolExecutor.class;
        JdkCall.write(api, "purge", List.of(scheduler), roots, simulation);
        List<String> advice = new ArrayList<>();
        if (simulation.statements.isEmpty()) {
            boolean hidden = !isTimer
                    && JdkCall.withWrappers(scheduler, simulation.graph).size() > 1;
            advice.add(
                    hidden
                            ? "use a ScheduledThreadPoolExecutor and call its purge()"
                            : "call purge() on the " + api.getSimpleName());
        }
        return Fix.keepingData(List.copyOf(simulation.statements), advice, bytes, bytes, true)
                .withNote(isTimer ? "the figure is an estimate" : "setRemoveOnCancelPolicy(true) avoids it");
    }

    private static int schedulerAbove(Landmark landmark, JdkThreads threads) {
        for (Landmark above = landmark; above != null; above = above.parent) {
            int scheduler = threads.isScheduler(above.object) ? above.object : threads.delegateOf(above.object);
            if (threads.isScheduler(scheduler)) {
                return scheduler;
            }
        }
        return Heap.NULL;
    }
}
