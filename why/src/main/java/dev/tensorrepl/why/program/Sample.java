package dev.tensorrepl.why.program;

import dev.tensorrepl.common.Jvm;
import dev.tensorrepl.memory.gc.Cleaners;
import dev.tensorrepl.memory.gc.FullCollection;
import dev.tensorrepl.memory.host.CHeap;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.ForkJoinWorkerThread;
import java.util.stream.Stream;

/**
 * How much of each resource a program has once its garbage is gone. It needs no search for holders.
 *
 * @param heap the bytes of live objects
 * @param cHeap the bytes that malloc has handed out, the JVM's own among them
 */
record Sample(long heap, long cHeap, long threads, long loaders) {
    static Sample take() {
        Cleaners.after(FullCollection::run);
        long heap = 0;
        long loaders = 0;
        // The collectors' own figures include dead objects that were not worth moving, or count whole pages.
        for (String line : Jvm.command("gcClassHistogram", new String[0])
                .orElseThrow(() -> new IllegalStateException("this JVM cannot count its live objects"))
                .lines()
                .toList()) {
            String[] rankCountBytesClass = line.strip().split(" +");
            if (rankCountBytesClass[0].endsWith(":") && !line.contains("jdk.internal.vm.Filler")) {
                heap += Long.parseLong(rankCountBytesClass[2]);
                // Each class loader has one module of its own, whatever its class is.
                loaders +=
                        rankCountBytesClass[3].equals("java.lang.Module") ? Long.parseLong(rankCountBytesClass[1]) : 0;
            }
        }
        JitMemory.awaitIdle();
        return new Sample(heap, CHeap.inUse(), programThreads().size(), loaders);
    }

    /** The live platform threads, without those that the JDK starts and ends as it sees fit. */
    static List<Thread> programThreads() {
        ThreadGroup system = Stream.iterate(Thread.currentThread().getThreadGroup(), ThreadGroup::getParent)
                .filter(group -> group.getParent() == null)
                .findFirst()
                .orElseThrow();
        Thread[] threads = new Thread[2 * system.activeCount()];
        return Arrays.stream(threads, 0, system.enumerate(threads))
                .filter(thread -> !system.equals(thread.getThreadGroup())
                        && !thread.getClass().getName().startsWith("jdk.internal.")
                        && !(thread instanceof ForkJoinWorkerThread worker
                                && worker.getPool().equals(ForkJoinPool.commonPool())))
                .toList();
    }
}
