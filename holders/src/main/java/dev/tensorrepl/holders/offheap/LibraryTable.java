package dev.tensorrepl.holders.offheap;

import dev.tensorrepl.holders.offheap.NativeBlock.Lifetime;
import dev.tensorrepl.holders.offheap.NativeBlock.Sort;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;

/**
 * The libraries whose native memory is known, with a row for each class. Fields are named by paths with dots, and read
 * without running any code. Where a class lacks one, its row does not apply, so a new version costs a row and never gives
 * a wrong figure.
 */
final class LibraryTable {
    /**
     * A class whose objects stand for a block. The first row that applies counts.
     *
     * @param owner the path to the object that there is one of for each block; empty for the object itself
     * @param size from the owner, as factors with {@code *} between them
     * @param address from the owner, as terms with {@code +} between them; empty if no field has it
     * @param alive from the owner, fields with {@code &} between them that are not null, 0 or false while the block exists;
     *     the reverse after {@code !}
     */
    record Row(String type, String owner, String size, String address, String alive, Sort sort) {}

    /**
     * A type at which paths end, since users free its memory through it.
     *
     * @param count the path to a count of users, which goes up by {@code step} for each; empty if there is none
     * @param freer for a type that points to anything, the field without which it only borrows that; empty for the others
     */
    record Api(String type, String call, String carefulCall, String count, int step, String freer) {
        Api(String type) {
            this(type, CLOSE, CLOSE, "", 1, "");
        }
    }

    static final String CLOSE = "%1$s.close()";

    private static final Sort ARROW = sort("Arrow buffer", Lifetime.CLOSED, "");
    private static final Sort POOLED_ARROW = sort("Arrow buffer", Lifetime.CLOSED, "Netty's pool");
    private static final Sort NETTY = sort("Netty buffer", Lifetime.CLOSED, "");
    private static final Sort POOLED_NETTY = sort("Netty buffer", Lifetime.CLOSED, "Netty's pool");
    private static final Sort NETTY_CHUNK = sort("Netty chunk", Lifetime.POOL, "Netty's pool");
    private static final Sort ONNX = sort("ONNX tensor", Lifetime.CLOSED, "the session's arena");
    private static final Sort JAVACPP = sort("JavaCPP pointer", Lifetime.COLLECTED, "");

    private static final String ARROW_BUF = "org.apache.arrow.memory.ArrowBuf";
    private static final String MANAGER = "referenceManager.allocationManager";
    private static final String BUFFERS = "io.netty.buffer.";
    private static final String ADAPTIVE = BUFFERS + "AdaptivePoolingAllocator$";

    static final List<Row> ROWS = List.of(
            new Row(ARROW_BUF, MANAGER, "allocatedSize", "allocatedAddress", "memoryChunk&owningLedger", POOLED_ARROW),
            new Row(ARROW_BUF, MANAGER, "allocatedSize", "allocatedAddress", "owningLedger", ARROW),
            new Row(
                    BUFFERS + "PooledByteBuf",
                    "",
                    "maxLength",
                    "memory.address+offset",
                    "chunk&!chunk.unpooled",
                    POOLED_NETTY),
            new Row(BUFFERS + "PooledByteBuf", "", "maxLength", "memory.address+offset", "chunk", NETTY),
            new Row(
                    ADAPTIVE + "AdaptiveByteBuf",
                    "",
                    "maxFastCapacity",
                    "rootParent.buffer.address+startIndex",
                    "chunk",
                    POOLED_NETTY),
            new Row(BUFFERS + "UnpooledDirectByteBuf", "", "capacity", "buffer.address", "buffer&!doNotFree", NETTY),
            new Row(BUFFERS + "PoolChunk", "", "chunkSize", "memory.address", "parent", NETTY_CHUNK),
            new Row(ADAPTIVE + "Chunk", "", "capacity", "delegate.buffer.address", "delegate.buffer", NETTY_CHUNK),
            new Row("ai.onnxruntime.OnnxTensor", "", "info.numElements*info.type.size", "", "!closed&!buffer", ONNX),
            new Row("org.bytedeco.javacpp.Pointer", "deallocator", "bytes", "ownerAddress", "ownerAddress", JAVACPP));

    static final List<Api> APIS = List.of(
            new Api(
                    BUFFERS + "ByteBuf",
                    "%1$s.release()",
                    "if (%1$s.refCnt() > 0) %1$s.release(%1$s.refCnt())",
                    "refCnt.value",
                    2,
                    ""),
            new Api(ARROW_BUF, CLOSE, "while (%1$s.refCnt() > 0) %1$s.close()", "referenceManager.bufRefCnt", 1, ""),
            new Api("org.apache.arrow.vector.ValueVector"),
            new Api("org.apache.arrow.vector.VectorSchemaRoot"),
            new Api("org.apache.arrow.vector.ipc.message.ArrowRecordBatch"),
            new Api("ai.onnxruntime.OrtSession$Result"),
            new Api("ai.onnxruntime.OnnxValue"),
            new Api("org.bytedeco.javacpp.Pointer", CLOSE, CLOSE, "", 1, "deallocator"));

    /** Classes that pass every call on to the object in one field. Netty wraps one buffer in 128, at random. */
    static final Map<String, String> WRAPPERS =
            Map.of(BUFFERS + "SimpleLeakAwareByteBuf", "buf", BUFFERS + "SimpleLeakAwareCompositeByteBuf", "wrapped");

    /** The types of the fields that lead from one object of a library to all its others. */
    static final Pattern SHARED = Pattern.compile(
            "Alloc|Arena|Recycler|Cache|CallBack|Leak|Magazine|ReferenceManager|Ledger|BufferManager|ChunkList");

    private LibraryTable() {}

    private static Sort sort(String noun, Lifetime lifetime, String pool) {
        return new Sort(NativeBlock.Kind.NATIVE, noun, lifetime, pool);
    }
}
