package dev.tensorrepl.holders.dump;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.common.Words;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** Where the records of one dump are, found in one pass that also checks their lengths. */
final class HprofIndex {
    static final int CLASS = 0x20;
    static final int INSTANCE = 0x21;
    static final int OBJECT_ARRAY = 0x22;
    static final int PRIMITIVE_ARRAY = 0x23;
    private static final int MAX_OBJECTS = 1 << 30;
    private static final long BYTES_BETWEEN_REPORTS = Bytes.MIB;

    /** A thread, by the serial numbers that the file gives to it and to its stack. */
    record ThreadRoot(long address, int serial, int trace) {}

    /** An object that a thread's frame refers to. The innermost frame is number 0. */
    record FrameRoot(long address, int frame) {}

    /** Receives a record among those of the objects, and the position after it. */
    interface Visitor {
        void visit(int tag, long at, long end) throws IOException;
    }

    final ObjectTable objects = new ObjectTable();
    final RecordTable strings;
    final RecordTable frames;

    /** The positions of the stacks, by their serial numbers. */
    final Map<Integer, Long> traces = new HashMap<>();

    /** These have the id of a class's name, by its address and by its serial number. */
    final Map<Long, Long> classNames = new HashMap<>();

    final Map<Integer, Long> classNamesBySerial = new HashMap<>();

    /** The positions of the classes' records, by their addresses. */
    final Map<Long, Long> classes = new LinkedHashMap<>();

    final List<ThreadRoot> threads = new ArrayList<>();
    final Map<Integer, List<FrameRoot>> localsByThread = new HashMap<>();
    final List<Long> nativeRoots = new ArrayList<>();
    final List<Long> otherRoots = new ArrayList<>();

    private final HprofFile file;
    private final HprofFile.Dump dump;
    private final Progress progress;
    private int added;

    HprofIndex(HprofFile file, HprofFile.Dump dump, Progress progress) throws IOException {
        this.file = file;
        this.dump = dump;
        this.progress = progress;
        strings = new RecordTable(file);
        frames = new RecordTable(file);
        readNames();
        forEach("Indexing the dump", (tag, at, _) -> add(tag, at));
        strings.index();
        frames.index();
        objects.index();
    }

    /** Goes through the records of the objects and the roots. */
    void forEach(String step, Visitor visitor) throws IOException {
        for (long at = dump.objects(); at < dump.end(); at = after(at)) {
            if (file.u1(at) == HprofFile.WHOLE_HEAP || file.u1(at) == HprofFile.SEGMENT) {
                long end = after(at);
                for (long next = at + HprofFile.RECORD_HEAD; next < end; ) {
                    progress.report(step, next - dump.objects(), dump.end() - dump.objects());
                    next = visitSome(next, end, visitor);
                }
            }
        }
    }

    private long visitSome(long start, long end, Visitor visitor) throws IOException {
        int id = file.idBytes;
        long at = start;
        while (at < Math.min(end, start + BYTES_BETWEEN_REPORTS)) {
            int tag = file.u1(at);
            long rest = at + 1 + id;
            long next = switch (tag) {
                case INSTANCE -> rest + 8 + id + file.count(rest + 4 + id);
                case PRIMITIVE_ARRAY -> rest + 9 + length(rest + 4) * file.primitiveBytesAt(rest + 8);
                case OBJECT_ARRAY -> rest + 8 + id + length(rest + 4) * id;
                case CLASS -> file.forEachField(at, (_, _, _) -> {});
                case 0xFF, 0x05, 0x07 -> rest;
                case 0x01 -> rest + id;
                case 0x04, 0x06 -> rest + 4;
                case 0x02, 0x03, 0x08 -> rest + 8;
                default -> throw HprofFile.damaged("there is no record of type " + tag + ", at byte " + at);
            };
            if (next > end) {
                throw HprofFile.damaged("an object runs past its segment, which ends at byte " + end);
            }
            visitor.visit(tag, at, next);
            at = next;
        }
        return at;
    }

    private long length(long at) {
        return Objects.checkIndex(file.count(at), 1L << 31);
    }

    private long after(long record) {
        return record + HprofFile.RECORD_HEAD + file.count(record + 5);
    }

    private void readNames() {
        int id = file.idBytes;
        for (long at = dump.start(); at < dump.end(); at = after(at)) {
            long body = at + HprofFile.RECORD_HEAD;
            switch (file.u1(at)) {
                case 0x01 -> strings.add(body);
                case 0x02 -> {
                    classNames.put(file.id(body + 4), file.id(body + 8 + id));
                    classNamesBySerial.put(file.i4(body), file.id(body + 8 + id));
                }
                case 0x04 -> frames.add(body);
                case 0x05 -> traces.put(file.i4(body), body);
                default -> {}
            }
        }
    }

    private void add(int tag, long at) throws IOException {
        long address = file.id(at + 1);
        if (tag < CLASS || tag > PRIMITIVE_ARRAY) {
            addRoot(tag, address, at + 1 + file.idBytes);
        } else if (address == 0) {
            throw HprofFile.damaged("the object at byte " + at + " has no address");
        } else if (++added == MAX_OBJECTS) {
            throw new IOException("it has too many objects: over " + Words.number(MAX_OBJECTS));
        } else {
            objects.add(address);
            if (tag == CLASS) {
                classes.put(address, at);
            }
        }
    }

    private void addRoot(int tag, long address, long rest) {
        switch (tag) {
            case 0x01 -> nativeRoots.add(address);
            case 0x02, 0x03 ->
                localsByThread
                        .computeIfAbsent(file.i4(rest), _ -> new ArrayList<>())
                        .add(new FrameRoot(address, file.i4(rest + 4)));
            case 0x08 -> threads.add(new ThreadRoot(address, file.i4(rest), file.i4(rest + 4)));
            default -> otherRoots.add(address);
        }
    }
}
