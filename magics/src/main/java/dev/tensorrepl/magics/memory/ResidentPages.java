package dev.tensorrepl.magics.memory;

import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** Asks Linux which of this process's anonymous pages count toward its resident set. */
final class ResidentPages implements AutoCloseable {
    /** Present, and mapped only here: the second tells a real page from the shared page of zeros. */
    private static final long RESIDENT = 1L << 63 | 1L << 56;

    private static final int PAGES_PER_READ = 512;

    private final RandomAccessFile map = new RandomAccessFile("/proc/self/pagemap", "r");
    private final ByteBuffer window =
            ByteBuffer.allocate(PAGES_PER_READ * Long.BYTES).order(ByteOrder.nativeOrder());
    private final long pageSize;
    private long firstInWindow = -1;

    ResidentPages(long pageSize) throws IOException {
        this.pageSize = pageSize;
    }

    long bytesIn(long address, long size) throws IOException {
        long bytes = 0;
        long end = address + size;
        for (long page = address / pageSize; page * pageSize < end; page++) {
            if (isResident(page)) {
                bytes += Math.min(end, (page + 1) * pageSize) - Math.max(address, page * pageSize);
            }
        }
        return bytes;
    }

    @Override
    public void close() throws IOException {
        map.close();
    }

    private boolean isResident(long page) throws IOException {
        long first = page - page % PAGES_PER_READ;
        if (first != firstInWindow) {
            map.seek(first * Long.BYTES);
            map.readFully(window.array());
            firstInWindow = first;
        }
        return (window.getLong((int) (page - first) * Long.BYTES) & RESIDENT) == RESIDENT;
    }
}
