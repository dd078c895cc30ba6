package dev.tensorrepl.holders.dump;

import java.util.ArrayList;
import java.util.List;

/**
 * Numbers the records of one kind from 1, and finds them by the ids that the file gives them. It keeps only positions,
 * and reads the ids from the file, so it takes 14 to 20 bytes for each record.
 */
final class RecordTable {
    private static final int CHUNK = 1 << 14;

    private final HprofFile file;

    /** The positions are in chunks, so that growing makes no copy. */
    private final List<long[]> chunks = new ArrayList<>();

    /** The numbers by a hash of their ids, with linear probing. */
    private int[] table = new int[1];

    private int count;

    RecordTable(HprofFile file) {
        this.file = file;
    }

    /** Adds the record whose id is at a position. */
    void add(long position) {
        if (++count / CHUNK == chunks.size()) {

            chunks.add(new long[CHUNK]);
        }
        chunks.getLast()[count % CHUNK] = position;
    }

    /** Makes the records findable, once all have been added. */
    void index() {
        table = new int[Integer.highestOneBit(count + count / 2 + 1) * 2];
        for (int number = 1; number <= count; number++) {
            table[placeOf(file.id(positionOf(number)))] = number;
        }
    }

    long positionOf(int number) {
        return chunks.get(number / CHUNK)[number % CHUNK];
    }

    /** Returns 0 for the id 0, which is null, and for one that no record has. */
    int find(long id) {
        return id == 0 ? 0 : table[placeOf(id)];
    }

    private int placeOf(long id) {
        int mask = table.length - 1;
        int place = (int) ((id * 0x9E3779B97F4A7C15L) >>> Integer.SIZE) & mask;
        while (table[place] != 0 && file.id(positionOf(table[place])) != id) {
            place = (place + 1) & mask;
        }
        return place;
    }
}
