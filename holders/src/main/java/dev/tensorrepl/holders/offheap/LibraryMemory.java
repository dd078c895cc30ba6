package dev.tensorrepl.holders.offheap;

import static java.util.Objects.requireNonNull;

import dev.tensorrepl.common.RawFields;
import dev.tensorrepl.holders.census.ClassLayout;
import dev.tensorrepl.holders.offheap.LibraryTable.Api;
import dev.tensorrepl.holders.offheap.LibraryTable.Row;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Applies the {@link LibraryTable} to objects. */
final class LibraryMemory {
    /** @param inner the fields through which an object may have other blocks */
    private record Entry(
            List<Row> rows, @Nullable Api api, Class<?> apiType, List<RawFields.Ref> inner, Optional<String> wrapped) {}

    private static final ClassValue<Entry> ENTRIES = new ClassValue<>() {
        @Override
        protected Entry computeValue(Class<?> type) {
            Map<String, Class<?>> supertypes = new HashMap<>();
            addSupertypes(type, supertypes);
            List<Row> rows = LibraryTable.ROWS.stream()
                    .filter(row -> supertypes.containsKey(row.type()))
                    .toList();
            Api api = LibraryTable.APIS.stream()
                    .filter(each -> supertypes.containsKey(each.type()))
                    .findFirst()
                    .orElse(null);
            List<RawFields.Ref> inner = rows.isEmpty() && api == null
                    ? List.of()
                    : ClassLayout.of(type).references.stream()
                            .filter(ref -> !LibraryTable.SHARED
                                    .matcher(ref.field().getType().getSimpleName())
                                    .find())
                            .toList();
            return new Entry(
                    rows,
                    api,
                    api == null ? type : requireNonNull(supertypes.get(api.type())),
                    inner,
                    supertypes.keySet().stream()
                            .filter(LibraryTable.WRAPPERS::containsKey)
                            .findAny()
                            .map(LibraryTable.WRAPPERS::get));
        }
    };

    private LibraryMemory() {}

    static boolean knows(Class<?> type) {
        Entry entry = ENTRIES.get(type);
        return entry.api != null || !entry.rows.isEmpty();
    }

    static OffHeap.@Nullable Claim claimOf(Object object, OffHeap all) {
        if (!knows(object.getClass())) {
            return null;
        }
        Entry entry = ENTRIES.get(object.getClass());
        Object wrapped =
                entry.wrapped.map(field -> RawFields.along(object, field)).orElse(null);
        if (wrapped != null) {
            return claimOf(wrapped, all);
        }
        NativeBlock block = null;
        for (Row row : entry.rows) {
            Object owner = row.owner().isEmpty() ? object : RawFields.along(object, row.owner());
            if (block == null && owner != null && isAlive(row, owner)) {
                block = all.blockOf(owner, id -> blockOf(id, row, owner));
            }
        }
        // The rest of an owner's fields lead to the same memory again, but a pool's chunks are a chain.
        boolean owns = block != null;
        List<Object> inner = entry.inner.stream()
                .filter(ref -> !owns
                        || (entry.api == null
                                && ref.field().getType().isInstance(object)
                                && ref.field().getType() != Object.class))
                .flatMap(ref -> Stream.ofNullable(ref.get(object)))
                .toList();
        Api api = entry.api;
        if (api == null) {
            return new OffHeap.Claim(null, block, inner);
        }
        int users = api.count().isEmpty()
                ? 1
                : RawFields.along(object, api.count()) instanceof Integer count ? count / api.step() : 0;
        return new OffHeap.Claim(
                new NativeHandle(entry.apiType, api.call(), api.carefulCall(), users, NativeHandle.ALL, 0),
                block,
                inner);
    }

    private static @Nullable NativeBlock blockOf(long id, Row row, Object owner) {
        List<Long> factors = numbers(owner, row.size());
        List<Long> terms = row.address().isEmpty() ? List.of(0L) : numbers(owner, row.address());
        long size = factors.stream().reduce(1L, (a, b) -> a * b);
        return factors.isEmpty() || terms.isEmpty() || size <= 0
                ? null
                : new NativeBlock(
                        id,
                        row.sort(),
                        List.of(new NativeBlock.Range(terms.stream().reduce(0L, Long::sum), size)));
    }

    /** Empty unless all are there. */
    private static List<Long> numbers(Object owner, String paths) {
        List<Long> numbers = new ArrayList<>();
        for (String path : paths.split("[*+]")) {
            switch (RawFields.along(owner, path)) {
                case Long number -> numbers.add(number);
                case Integer number -> numbers.add(number.longValue());
                case null, default -> {
                    return List.of();
                }
            }
        }
        return numbers;
    }

    private static boolean isAlive(Row row, Object owner) {
        return Stream.of(row.alive().split("&")).allMatch(condition -> {
            String path = condition.replace("!", "");
            int dot = path.lastIndexOf('.');
            Object last = dot < 0 ? owner : RawFields.along(owner, path.substring(0, dot));
            if (last == null || !RawFields.has(last, path.substring(dot + 1))) {
                return false;
            }
            Object value = RawFields.along(owner, path);
            boolean set = value != null
                    && !Boolean.FALSE.equals(value)
                    && !Long.valueOf(0).equals(value);
            return set != condition.startsWith("!");
        });
    }

    private static void addSupertypes(@Nullable Class<?> type, Map<String, Class<?>> found) {
        if (type != null && found.put(type.getName(), type) == null) {
            addSupertypes(type.getSuperclass(), found);
            Stream.of(type.getInterfaces()).forEach(face -> addSupertypes(face, found));
        }
    }
}
