package dev.tensorrepl.holders.dump;

import java.util.Arrays;

/**
 * Numbers the objects of a dump from 1, and finds them by address. It has a bit for each address at which an object may
 * begin, and an object's number is the count of the bits before its own. That takes about a byte for each object, and
 * objects that are near each other in the heap, as those that refer to each other are, are found in the same cache lines.
 */
final class ObjectTable {
    /** A page of addresses has this many words, with a bit for every 8 bytes. */
    private static final int WORDS = 8;

    /** The pages' keys by their hash, with linear probing. An empty place has 0. */
    private long[] keys = new long[1 << 10];

    private int[] pageAt = new int[keys.length];
    private long[] bits = new long[keys.length / 2 * WORDS];

    /** The count of the bits before each word. */
    private int[] ranks = new int[0];

    private int pages;
    private int count;
    private long anyAddress;

    void add(long address) {
        long key = keyOf(address);
        int place = placeOf(key);
        if (keys[place] == 0) {
            if (pages == keys.length / 2) {
                grow();
                place = placeOf(key);
            }
            keys[place] = key;
            pageAt[place] = pages++;
        }
        bits[wordOf(place, address)] |= 1L << (address >>> 3);
        anyAddress |= address;
    }

    /** Makes the objects findable, once all have been added. */
    void index() {
        ranks = new int[pages * WORDS];
        for (int word = 0; word < ranks.length; word++) {
            ranks[word] = count;
            count += Long.bitCount(bits[word]);
        }
    }

    int count() {
        return count;
    }

    /** Returns the largest power of two that all addresses are multiples of. */
    long alignment() {
        return Long.lowestOneBit(anyAddress);
    }

    /** Returns 0 for the address 0, which is null, and for one at which no object is. */
    int find(long address) {
        if (address == 0) {
            return 0;
        }
        int place = placeOf(keyOf(address));
        if (keys[place] == 0) {
            return 0;
        }
        int word = wordOf(place, address);
        long upToIt = bits[word] << ~(address >>> 3);
        return upToIt < 0 ? ranks[word] + Long.bitCount(upToIt) : 0;
    }

    /** Ids need not be addresses, so those that are no multiples of 8 get pages of their own. */
    private static long keyOf(long address) {
        return (address & ~0xff8L) | 8;
    }

    private int wordOf(int place, long address) {
        return pageAt[place] * WORDS + ((int) (address >>> 9) & (WORDS - 1));
    }

    private int placeOf(long key) {
        int mask = keys.length - 1;
        int place = (int) ((key * 0x9E3779B97F4A7C15L) >>> Integer.SIZE) & mask;
        while (keys[place] != key && keys[place] != 0) {
            place = (place + 1) & mask;
        }
        return place;
    }

    private void grow() {
        long[] oldKeys = keys;
        int[] oldPages = pageAt;
        keys = new long[2 * oldKeys.length];
        pageAt = new int[keys.length];
        bits = Arrays.copyOf(bits, 2 * bits.length);
        for (int old = 0; old < oldKeys.length; old++) {
            if (oldKeys[old] != 0) {
                int place = placeOf(oldKeys[old]);
                keys[place] = oldKeys[old];
                pageAt[place] = oldPages[old];
            }
        }
    }
}
