package dev.tensorrepl.holders.offheap;

import static dev.tensorrepl.holders.heap.Heap.NULL;

import dev.tensorrepl.holders.heap.AddressRange;
import dev.tensorrepl.holders.heap.Description;
import dev.tensorrepl.holders.heap.Heap;
import dev.tensorrepl.holders.heap.HeapClass;
import dev.tensorrepl.holders.heap.HeapField;
import dev.tensorrepl.holders.jdk.JdkLayout;
import dev.tensorrepl.holders.offheap.LibraryTable.Api;
import dev.tensorrepl.holders.offheap.LibraryTable.Row;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Applies the {@link LibraryTable} to objects. */
final class LibraryMemory {
    /**
     * What the table has for one class.
     *
     * @param wrapped the field to which it passes every call on
     */
    private record Entry(List<Row> rows, @Nullable Api api, Optional<String> wrapped) {}

    private final JdkLayout jdk;
    private final Heap heap;
    private final OffHeap blocks;
    private final Map<HeapClass, Entry> entries = new HashMap<>();
    private final Map<String, Boolean> sharedTypes = new HashMap<>();

    LibraryMemory(JdkLayout jdk, OffHeap blocks) {
        this.jdk = jdk;
        this.heap = jdk.heap;
        this.blocks = blocks;
    }

    boolean knows(HeapClass type) {
        Entry entry = entryOf(type);
        return entry.api != null || !entry.rows.isEmpty();
    }

    /** Returns whether an object that has no block by the table may still point to memory of its own. */
    boolean mayOwnMore(HeapClass type) {
        Api api = entryOf(type).api;
        return api != null && !api.freer().isEmpty();
    }

    OffHeap.@Nullable Claim claimOf(int object) {
        HeapClass type = heap.classOf(object);
        if (!knows(type)) {
            return null;
        }
        Entry entry = entryOf(type);
        int wrapped = entry.wrapped.map(field -> heap.follow(object, field)).orElse(NULL);
        if (wrapped != NULL) {
            return claimOf(wrapped);
        }
        NativeBlock block = null;
        for (Row row : entry.rows) {
            int owner = row.owner().isEmpty() ? object : heap.follow(object, row.owner());
            if (block == null && owner != NULL && isAlive(row, owner)) {
                block = blocks.blockOf(owner, id -> blockOf(id, row, owner));
            }
        }
        List<Description.Reference> inner = new ArrayList<>();
        for (HeapField field : jdk.strongFields(type)) {
            int value = heap.reference(object, field);
            // The rest of an owner's fields lead to the same memory again, but a pool's chunks are a chain.
            if (value != NULL && !isShared(field, value) && (block == null || isNextChunk(entry, value))) {
                inner.add(new Description.Reference(OffHeap.INNER, value));
            }
        }
        if (block != null) {
            block.rename(object, OwnerClass.libraryOf(type.name), "", "");
        }
        Api api = entry.api;
        if (api == null) {
            return new OffHeap.Claim(null, block, inner);
        }
        int users = api.count().isEmpty()
                ? 1
                : (int) heap.number(object, api.count()).orElse(0) / api.step();
        boolean borrowed = !api.freer().isEmpty() && heap.follow(object, api.freer()) == NULL;
        String name = supertype(type, api.type()).orElseThrow();
        return new OffHeap.Claim(
                new NativeHandle(name, borrowed ? "" : api.call(), api.carefulCall(), users, NativeHandle.ALL, 0),
                block,
                inner);
    }

    private Entry entryOf(HeapClass type) {
        return entries.computeIfAbsent(
                type,
                _ -> new Entry(
                        LibraryTable.ROWS.stream()
                                .filter(row -> supertype(type, row.type()).isPresent())
                                .toList(),
                        LibraryTable.APIS.stream()
                                .filter(api -> supertype(type, api.type()).isPresent())
                                .findFirst()
                                .orElse(null),
                        LibraryTable.WRAPPERS.keySet().stream()
                                .filter(wrapper -> supertype(type, wrapper).isPresent())
                                .findAny()
                                .map(LibraryTable.WRAPPERS::get)));
    }

    /** Finds a type of the table among a class's supertypes, also where shading has put another package before it. */
    private static Optional<String> supertype(HeapClass type, String name) {
        String end = name.substring(name.lastIndexOf('.', name.lastIndexOf('.') - 1));
        String library = name.split("\\.")[name.startsWith("org.") ? 2 : 1];
        return type.supertypes().keySet().stream()
                .filter(each -> each.endsWith(end) && each.contains(library))
                .findFirst();
    }

    private boolean isNextChunk(Entry entry, int value) {
        return entry.api == null
                && supertype(heap.classOf(value), entry.rows.getFirst().type()).isPresent();
    }

    /** A dump does not record a field's type, so there the class of its value has to tell. */
    private boolean isShared(HeapField field, int value) {
        String type = field.owner.declaration != null ? field.type.getTypeName() : heap.classOf(value).name;
        return sharedTypes.computeIfAbsent(
                type,
                _ -> LibraryTable.SHARED
                        .matcher(type.replaceFirst(".*[.$]", ""))
                        .find());
    }

    private @Nullable NativeBlock blockOf(long id, Row row, int owner) {
        List<Long> factors = numbers(owner, row.size());
        List<Long> terms = row.address().isEmpty() ? List.of(0L) : numbers(owner, row.address());
        long size = factors.stream().reduce(1L, (a, b) -> a * b);
        return factors.isEmpty() || terms.isEmpty() || size <= 0
                ? null
                : new NativeBlock(
                        id, row.sort(), List.of(new AddressRange(terms.stream().reduce(0L, Long::sum), size)));
    }

    /** Returns nothing unless all the fields are there. */
    private List<Long> numbers(int owner, String paths) {
        List<OptionalLong> numbers = Stream.of(paths.split("[*+]"))
                .map(path -> heap.number(owner, path))
                .toList();
        return numbers.contains(OptionalLong.empty())
                ? List.of()
                : numbers.stream().map(OptionalLong::getAsLong).toList();
    }

    private boolean isAlive(Row row, int owner) {
        return Stream.of(row.alive().split("&")).allMatch(condition -> {
            String path = condition.replace("!", "");
            int dot = path.lastIndexOf('.');
            int last = dot < 0 ? owner : heap.follow(owner, path.substring(0, dot));
            HeapField field = last == NULL ? null : heap.classOf(last).field(path.substring(dot + 1));
            if (field == null) {
                return false;
            }
            boolean set = field.isPrimitive ? heap.primitive(last, field) != 0 : heap.peek(last, field) != NULL;
            return set != condition.startsWith("!");
        });
    }
}
