package dev.tensorrepl.holders;

import static dev.tensorrepl.holders.heap.Heap.NULL;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tensorrepl.holders.heap.HandBuiltHeap;
import java.util.List;
import org.junit.jupiter.api.Test;

class NativeBlocksTest {
    private static final String FOREIGN = "jdk.internal.foreign.";
    private static final String NEW_CLEANER = "java.nio.BufferCleaner$PhantomCleaner";

    private final Program program = new Program();
    private final HandBuiltHeap heap = program.heap;

    @Test
    void aSliceLeadsToTheMemoryOfItsParent() {
        int parent = buffer(heap.object("jdk.internal.ref.Cleaner", "thunk", deallocator(4096), "prev", NULL), NULL);
        program.variable("head", buffer(NULL, parent));
        assertThat(blocks()).containsExactly("direct buffer of 4096 at [head]");
    }

    @Test
    void aLibraryIsKnownUnderAShadedPackageName() {
        int memory = heap.object("java.nio.DirectByteBuffer", "address", 1L << 40, "cleaner", NULL, "att", NULL);
        program.variable(
                "shaded",
                heap.object(
                        "io.grpc.netty.shaded.io.netty.buffer.UnpooledDirectByteBuf",
                        "capacity",
                        4096L,
                        "buffer",
                        memory,
                        "doNotFree",
                        0L));
        program.variable(
                "other",
                heap.object(
                        "org.example.buffer.UnpooledDirectByteBuf",
                        "capacity",
                        512L,
                        "buffer",
                        memory,
                        "doNotFree",
                        0L));
        assertThat(blocks()).containsExactly("Netty buffer of 4096 at [shaded], lost");
    }

    @Test
    void aBufferThatWasCleanedByHandHasNoMemory() {
        int cleaner = heap.object("jdk.internal.ref.Cleaner", "thunk", deallocator(4096));
        heap.set(cleaner, "prev", cleaner);
        program.variable("freed", buffer(cleaner, NULL));
        assertThat(blocks()).isEmpty();
    }

    @Test
    void theCleanersOfJdk26AreReadAndTheirListIsNoHolder() {
        int other = heap.object(NEW_CLEANER, "action", deallocator(100), "node", heap.object("java.nio.Node"));
        int node = heap.object("java.nio.Node", "arr", heap.array(other, heap.bytes(1 << 20)));
        program.variable("live", buffer(heap.object(NEW_CLEANER, "action", deallocator(4096), "node", node), NULL));
        program.variable("freed", buffer(heap.object(NEW_CLEANER, "action", deallocator(512), "node", NULL), NULL));
        assertThat(blocks()).containsExactly("direct buffer of 4096 at [live]");
        assertThat(program.search().retainedSizes().census().bytes()).isLessThan(1000);
    }

    @Test
    void aCleanerThatCannotBeReadGivesANoteAndNoFigure() {
        program.variable("b", buffer(heap.object("java.nio.FutureCleaner", "job", deallocator(4096)), NULL));
        HolderSearch.Result search = program.search();
        assertThat(search.nativeBlocks()).isEmpty();
        assertThat(search.caveats())
                .containsExactly("This JDK's direct buffers cannot be read, so they and mapped files have no holders"
                        + " or sizes. JDK 25 is the one that is tested.");
    }

    @Test
    void aLibrarysOwnCleanerDoesNotMakeTheJdkUnreadable() {
        program.variable(
                "odd", buffer(heap.object("jdk.internal.ref.Cleaner", "thunk", heap.object("lib.Free")), NULL));
        program.variable(
                "plain", buffer(heap.object("jdk.internal.ref.Cleaner", "thunk", deallocator(64), "prev", NULL), NULL));
        assertThat(blocks()).containsExactly("direct buffer of 64 at [plain]");
    }

    @Test
    void anArenaIsLostOnlyIfNothingHasItsArenaObject() {
        int kept = session(100, 0);
        program.variable("arena", heap.object(FOREIGN + "ArenaImpl", "session", kept));
        heap.set(kept, "owner", NULL);
        program.variable("a", segment(kept));
        program.variable("b", segment(session(200, 0)));
        program.variable("closed", segment(session(300, -1)));
        assertThat(blocks()).containsExactly("arena of 100 at [arena, a]", "arena of 200 at [b], lost");
    }

    @Test
    void aLibrarysOwnerIsReadByItsRowUntilItIsFreed() {
        String type = "org.bytedeco.opencv.Mat extends org.bytedeco.javacpp.Pointer";
        int open = heap.object("Deallocator", "bytes", 640L, "ownerAddress", 0x7000L);
        int freed = heap.object("Deallocator", "bytes", 640L, "ownerAddress", 0L);
        program.variable(
                "images", heap.list(heap.object(type, "deallocator", freed), heap.object(type, "deallocator", open)));
        assertThat(blocks()).containsExactly("JavaCPP pointer of 640 at [images[1]]");
    }

    private int deallocator(long size) {
        return heap.object("java.nio.DirectByteBuffer$Deallocator", "address", size << 12, "size", size);
    }

    private int buffer(int cleaner, int parent) {
        return heap.object("java.nio.DirectByteBuffer", "cleaner", cleaner, "att", parent, "capacity", 16L);
    }

    private int session(long size, long state) {
        int action = heap.object(
                FOREIGN + "SegmentFactories$1",
                "next",
                NULL,
                "val$allocationBase",
                size << 12,
                "val$allocationSize",
                size);
        int list = heap.object(FOREIGN + "SharedSession$SharedResourceList", "fst", action);
        return heap.object(FOREIGN + "SharedSession", "resourceList", list, "state", state);
    }

    private int segment(int session) {
        return heap.object(FOREIGN + "NativeMemorySegmentImpl", "scope", session, "length", 8L);
    }

    private List<String> blocks() {
        HolderSearch.Result search = program.search();
        assertThat(search.caveats()).isEmpty();
        return search.nativeBlocks().stream()
                .map(block -> block.sort.noun() + " of " + block.size() + " at " + Program.paths(search, block.id)
                        + (search.lost().contains(block.id) ? ", lost" : ""))
                .toList();
    }
}
