package dev.tensorrepl.holders.dump;

import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Where the records of an HPROF file are, found in one pass. */
final class HprofIndex {
    static final int CLASS = 0x20;
    static final int INSTANCE = 0x21;
    static final int OBJECT_ARRAY = 0x22;
    static final int PRIMITIVE_ARRAY = 0x23;

    private static final int MAX_OBJECTS = 1 << 29;

    /** A thread, by the serial numbers that the file gives to it and to its stack. */
    record ThreadRoot(long address, int serial, int trace) {}

    /** An object that a thread's frame refers to. The innermost frame is number 0. */
    record FrameRoot(long address, int frame) {}

    final RecordTable objects;
    final RecordTable strings;
    final RecordTable frames;

    /** The positions of the stacks, by their serial numbers. */
    final Map<Integer, Long> traces = new HashMap<>();

    /** These have the id of a class's name, by its address and by its serial number. */
    final Map<Long, Long> classNames = new HashMap<>();

    final Map<Integer, Long> classNamesBySerial = new HashMap<>();

    final List<Integer> classes = new ArrayList<>();
    final List<ThreadRoot> threads = new ArrayList<>();
    final Map<Integer, List<FrameRoot>> localsByThread = new HashMap<>();
    final List<Long> nativeRoots = new ArrayList<>();

    private final HprofFile file;

    HprofIndex(HprofFile file, Runnable checkInterrupt) throws IOException {
        this.file = file;
        objects = new RecordTable(file, checkInterrupt);
        strings = new RecordTable(file, checkInterrupt);
        frames = new RecordTable(file, checkInterrupt);
        readRecords();
        List.of(objects, strings, frames).forEach(RecordTable::index);
    }

    /** Returns the position of an object's record, which begins with its tag and its address. */
    long positionOf(int object) {
        return objects.positionOf(object) - 1;
    }

    int objectAt(long address) {
        return objects.find(address);
    }

    /** A file may have several dumps, of which this reads the first. */
    private void readRecords() throws IOException {
        int id = file.idBytes;
        for (long at = file.firstRecord; ; ) {
            long body = at + 9;
            long end = body > file.size ? body : body + file.count(at + 5);
            if (end > file.size) {
                throw file.error("is cut short; its JVM may have run out of disk space, or still be writing it");
            }
            int tag = file.u1(at);
            switch (tag) {
                case 0x01 -> strings.add(body);
                case 0x02 -> {
                    classNames.put(file.id(body + 4), file.id(body + 8 + id));
                    classNamesBySerial.put(file.i4(body), file.id(body + 8 + id));
                }
                case 0x04 -> frames.add(body);
                case 0x05 -> traces.put(file.i4(body), body);
                case 0x0C, 0x1C -> readObjects(body, end);
                default -> {}
            }
            // A dump is either one record, or segments with an end mark.
            if (tag == 0x0C || tag == 0x2C) {
                return;
            }
            at = end;
        }
    }

    private void readObjects(long start, long end) throws IOException {
        int id = file.idBytes;
        for (long at = start; at < end; ) {
            int tag = file.u1(at);
            long address = file.id(at + 1);
            long rest = at + 1 + id;
            switch (tag) {
                case 0x01 -> nativeRoots.add(address);
                case 0x02, 0x03 ->
                    localsByThread
                            .computeIfAbsent(file.i4(rest), _ -> new ArrayList<>())
                            .add(new FrameRoot(address, file.i4(rest + 4)));
                case 0x08 -> threads.add(new ThreadRoot(address, file.i4(rest), file.i4(rest + 4)));
                case CLASS -> classes.add(objects.add(at + 1));
                case INSTANCE, OBJECT_ARRAY, PRIMITIVE_ARRAY -> objects.add(at + 1);
                default -> {}
            }
            at = switch (tag) {
                case 0xFF, 0x05, 0x07 -> rest;
                case 0x01 -> rest + id;
                case 0x04, 0x06 -> rest + 4;
                case 0x02, 0x03, 0x08 -> rest + 8;
                case CLASS -> file.forEachField(at, (_, _, _) -> {});
                case INSTANCE -> rest + 8 + id + file.count(rest + 4 + id);
                case OBJECT_ARRAY -> rest + 8 + id + file.count(rest + 4) * id;
                case PRIMITIVE_ARRAY -> rest + 9 + file.count(rest + 4) * file.bytesOf(file.typeAt(rest + 8));
                default -> throw file.error("is damaged: there is no record of type " + tag + ", at byte " + at);
            };
            if (at > end) {
                throw file.error("is damaged: an object runs past its segment, which ends at byte " + end);
            } else if (objects.count() == MAX_OBJECTS) {
                throw file.error("has too many objects: over " + MAX_OBJECTS);
            }
        }
    }
}
