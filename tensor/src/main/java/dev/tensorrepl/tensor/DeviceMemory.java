package dev.tensorrepl.tensor;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.memory.Allocator;
import dev.tensorrepl.memory.MemorySource;
import dev.tensorrepl.memory.Stat;
import dev.tensorrepl.memory.gc.FullCollection;
import dev.tensorrepl.tensor.core.Backends;
import java.util.Map;
import java.util.stream.Stream;

/**
 * The memory counters and controls, in bytes, under PyTorch's and ArrayFire's names. Each works on the default device
 * or on one passed in.
 *
 * <p>A current figure counts reachable tensors only, so reading one costs a full garbage collection while any tensor
 * is left to the collector, as those in collections and fields are. Otherwise it costs next to nothing.
 */
public final class DeviceMemory {
    private DeviceMemory() {}

    /** The bytes in blocks that tensors or user locks hold. */
    public static long memoryAllocated() {
        return memoryAllocated(defaultDevice());
    }

    /** The bytes in blocks that tensors or user locks hold. */
    public static long memoryAllocated(Device device) {
        return collected(device).current(Stat.ALLOCATED_BYTES);
    }

    /** The peak of allocated bytes. It may include tensors that were left to the collector, and dead but not yet found. */
    public static long maxMemoryAllocated() {
        return maxMemoryAllocated(defaultDevice());
    }

    /** The peak of allocated bytes. It may include tensors that were left to the collector, and dead but not yet found. */
    public static long maxMemoryAllocated(Device device) {
        return allocator(device).peak(Stat.ALLOCATED_BYTES);
    }

    /** Sets the peak of allocated bytes, and no other, to the current value. */
    public static void resetMaxMemoryAllocated() {
        resetMaxMemoryAllocated(defaultDevice());
    }

    /** Sets the peak of allocated bytes, and no other, to the current value. */
    public static void resetMaxMemoryAllocated(Device device) {
        collected(device).resetPeak(Stat.ALLOCATED_BYTES);
    }

    /** The bytes taken from the device: allocated ones, and reusable ones in the cache. */
    public static long memoryReserved() {
        return memoryReserved(defaultDevice());
    }

    /** The bytes taken from the device: allocated ones, and reusable ones in the cache. */
    public static long memoryReserved(Device device) {
        return collected(device).current(Stat.RESERVED_BYTES);
    }

    /** The peak of reserved bytes. */
    public static long maxMemoryReserved() {
        return maxMemoryReserved(defaultDevice());
    }

    /** The peak of reserved bytes. */
    public static long maxMemoryReserved(Device device) {
        return allocator(device).peak(Stat.RESERVED_BYTES);
    }

    /** Sets the peak of reserved bytes, and no other, to the current value. */
    public static void resetMaxMemoryReserved() {
        resetMaxMemoryReserved(defaultDevice());
    }

    /** Sets the peak of reserved bytes, and no other, to the current value. */
    public static void resetMaxMemoryReserved(Device device) {
        collected(device).resetPeak(Stat.RESERVED_BYTES);
    }

    /** PyTorch's older name for {@code memoryReserved}. */
    public static long memoryCached() {
        return memoryCached(defaultDevice());
    }

    /** PyTorch's older name for {@code memoryReserved}. */
    public static long memoryCached(Device device) {
        return memoryReserved(device);
    }

    /** PyTorch's older name for {@code maxMemoryReserved}. */
    public static long maxMemoryCached() {
        return maxMemoryCached(defaultDevice());
    }

    /** PyTorch's older name for {@code maxMemoryReserved}. */
    public static long maxMemoryCached(Device device) {
        return maxMemoryReserved(device);
    }

    /** PyTorch's older name for {@code resetMaxMemoryReserved}. */
    public static void resetMaxMemoryCached() {
        resetMaxMemoryCached(defaultDevice());
    }

    /** PyTorch's older name for {@code resetMaxMemoryReserved}. */
    public static void resetMaxMemoryCached(Device device) {
        resetMaxMemoryReserved(device);
    }

    /** Sets every peak to its current value. */
    public static void resetPeakMemoryStats() {
        resetPeakMemoryStats(defaultDevice());
    }

    /** Sets every peak to its current value. */
    public static void resetPeakMemoryStats(Device device) {
        Stream.of(Stat.values()).forEach(collected(device)::resetPeak);
    }

    /** Every counter, under the keys of PyTorch's {@code memory_stats()}. */
    public static Map<String, Long> memoryStats() {
        return memoryStats(defaultDevice());
    }

    /** Every counter, under the keys of PyTorch's {@code memory_stats()}. */
    public static Map<String, Long> memoryStats(Device device) {
        return collected(device).stats();
    }

    /** The bytes that live tensors asked for, exactly, before rounding. */
    public static long memoryUsed() {
        return memoryUsed(defaultDevice());
    }

    /** The bytes that live tensors asked for, exactly, before rounding. */
    public static long memoryUsed(Device device) {
        return collected(device).used();
    }

    /** Gives reusable memory back to the system, except in segments that are partly in use. */
    public static void emptyCache() {
        emptyCache(defaultDevice());
    }

    /** Gives reusable memory back to the system, except in segments that are partly in use. */
    public static void emptyCache(Device device) {
        Device.unwrap(device).trim();
        collected(device).releaseCache();
    }

    /** ArrayFire's name for {@code emptyCache}. */
    public static void deviceGc() {
        deviceGc(defaultDevice());
    }

    /** ArrayFire's name for {@code emptyCache}. */
    public static void deviceGc(Device device) {
        emptyCache(device);
    }

    /** The free and total bytes of the device itself. */
    public static MemoryUsage getMemoryUsage() {
        return getMemoryUsage(defaultDevice());
    }

    /** The free and total bytes of the device itself. */
    public static MemoryUsage getMemoryUsage(Device device) {
        MemorySource source = collected(device).source();
        return new MemoryUsage(source.available(), source.total());
    }

    /** Prints ArrayFire's table of pointers, sizes and locks. */
    public static void printMemInfo() {
        printMemInfo(defaultDevice());
    }

    /** Prints ArrayFire's table of pointers, sizes and locks. */
    public static void printMemInfo(Device device) {
        System.out.print(MemoryTable.of(collected(device).capture()));
    }

    /** Clears the user lock of the buffer that a pointer is in. Throws if that has none. */
    public static void unlock(long pointer) {
        if (Backends.opened().stream().noneMatch(device -> device.allocator().unlock(pointer))) {
            throw new IllegalArgumentException("unlock: there is no user-locked buffer at " + Bytes.pointer(pointer));
        }
    }

    /** The bytes in use on the Java heap, after a collection. Tensors' elements are not on it. */
    public static long heapUsed() {
        FullCollection.run();
        return Runtime.getRuntime().totalMemory() - Runtime.getRuntime().freeMemory();
    }

    /**
     * Runs code, and throws an {@link AssertionError} that says where they were made if its tensors take more memory
     * afterwards. A tensor that replaces an older one, as a gradient does, is no leak. Only tensors made by the calling
     * thread, and by threads that the code starts, are counted.
     */
    public static void assertNoLeaks(Runnable code) {
        assertNoLeaks(defaultDevice(), code);
    }

    /** Like {@code assertNoLeaks(code)}, for tensors on this device. */
    public static void assertNoLeaks(Device device, Runnable code) {
        LeakCheck.run(Device.unwrap(device), code);
    }

    private static Allocator allocator(Device device) {
        return Device.unwrap(device).allocator();
    }

    private static Allocator collected(Device device) {
        Allocator allocator = allocator(device);
        allocator.collect();
        return allocator;
    }

    private static Device defaultDevice() {
        return Device.of(Backends.defaultDevice().name());
    }
}
