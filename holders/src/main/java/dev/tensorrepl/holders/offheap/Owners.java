package dev.tensorrepl.holders.offheap;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.holders.heap.Description;
import dev.tensorrepl.holders.heap.Heap;
import dev.tensorrepl.holders.heap.HeapClass;
import dev.tensorrepl.holders.heap.HeapField;
import dev.tensorrepl.holders.jdk.JdkCollections;
import dev.tensorrepl.holders.jdk.JdkLayout;
import java.nio.Buffer;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Recognises the owners of native memory in any library, by general rules.
 *
 * <p>An object owns memory if it can be closed or is cleaned up, and has a {@code long} that points into native memory. One
 * that can be closed and contains such owners of its own library is an owner too, as a scope or a wrapper is. Paths end
 * at the outermost, since that is what users close.
 */
final class Owners {

    private static final int MAX_HELPER_DEPTH = 2;
    private static final int MAX_MEMBER_DEPTH = 3;
    private static final int MAX_NESTING = 16;

    /** These are what zlib allocates with the settings that the JDK gives it. */
    private static final long DEFLATER = 262 * Bytes.KIB;

    private static final long INFLATER = 39 * Bytes.KIB;

    /** A collection that starts with so many other things is taken to be the program's data. */
    private static final int SAMPLE = 256;

    private static final Pattern CLOSED =
            Pattern.compile("(?i)_?(is|was)?_?(closed|released|disposed|freed|destroyed|deleted)_?");
    private static final Pattern OWNING = Pattern.compile("_?(is)?[oO]wn(s|er|ed|ing)([A-Z]\\w*)?_?|swigCMemOwn");

    /**
     * What was found in one object.
     *
     * @param wrapped its own block, or else those of the owners that its fields have
     */
    private record Owner(OffHeap.Claim claim, List<NativeBlock> wrapped) {}

    private final JdkLayout jdk;
    private final Heap heap;
    private final Predicate<HeapClass> isUsers;
    private final Runnable checkInterrupt;
    private final OffHeap blocks;
    private final Map<NativeBlock, List<Long>> handles = new LinkedHashMap<>();
    private final Map<Integer, Optional<Owner>> owners = new HashMap<>();
    private final Map<Integer, Set<Integer>> members = new HashMap<>();
    private final Map<HeapClass, Optional<OwnerClass>> classes = new HashMap<>();
    private @Nullable AddressSpace memory;
    private int nesting;

    Owners(JdkLayout jdk, Predicate<HeapClass> isUsers, Runnable checkInterrupt, OffHeap blocks) {
        this.jdk = jdk;
        this.heap = jdk.heap;
        this.isUsers = isUsers;
        this.checkInterrupt = checkInterrupt;
        this.blocks = blocks;
    }

    boolean mayOwn(HeapClass type) {
        return classOf(type).isPresent();
    }

    OffHeap.@Nullable Claim claimOf(int object) {
        return ownerOf(object).map(Owner::claim).orElse(null);
    }

    /** The blocks that an object has itself, or wraps. */
    List<NativeBlock> blocksOf(int object) {
        return ownerOf(object).map(Owner::wrapped).orElse(List.of());
    }

    /** Gives the blocks their ranges. */
    void measure() {
        if (!handles.isEmpty() && heap.process().isPresent()) {
            try (AddressSpace space = memory()) {
                PointerTrace.run(handles, space, checkInterrupt);
            }
            handles.clear();
        }
    }

    private Optional<OwnerClass> classOf(HeapClass type) {
        return classes.computeIfAbsent(type, _ -> {
            if (JdkLayout.isOpaque(type)
                    || !(type.isJdk || isUsers.test(type))
                    || type.instanceFields().findAny().isEmpty()) {
                return Optional.empty();
            }
            return type.declaration != null ? OwnerClass.of(type.declaration) : OwnerClass.ofUndeclared(type);
        });
    }

    private Optional<Owner> ownerOf(int object) {
        Optional<Owner> owner = owners.get(object);
        if (owner == null) {
            // An object counts as no owner while it is being read, which ends cycles.
            owners.put(object, Optional.empty());
            nesting++;
            owner = classOf(heap.classOf(object))
                    .filter(_ -> nesting <= MAX_NESTING)
                    .flatMap(type -> read(object, type));
            nesting--;
            owners.put(object, owner);
        }
        return owner;
    }

    private Optional<Owner> read(int object, OwnerClass ownerClass) {
        HeapClass type = heap.classOf(object);
        String library = OwnerClass.libraryOf(type.name);
        List<Integer> parts = membersOf(object, false).stream()
                .filter(member -> !isScopeOf(member, object))
                .toList();
        List<Long> pointers = new ArrayList<>();
        boolean closed = isClosed(object);
        if (!closed && !blocks.hasOwnMemory(object)) {
            addPointers(object, 0, parts.stream().anyMatch(part -> isOf(library, part)), pointers);
        }
        if (pointers.isEmpty()
                && (ownerClass.method().isEmpty()
                        || membersOf(object, true).stream()
                                .noneMatch(member -> isOf(library, member)
                                        && (ownerOf(member).isPresent() || blocks.hasOwnMemory(member))))) {
            return Optional.empty();
        }
        NativeBlock block = pointers.isEmpty()
                ? null
                : blocks.blockOf(object, id -> NativeBlock.traced(id, ownerClass.collected()));
        List<NativeBlock> wrapped = block != null
                ? List.of(block)
                : parts.stream()
                        .flatMap(part -> blocksOf(part).stream())
                        .distinct()
                        .toList();
        List<Description.Reference> references = new ArrayList<>();
        for (HeapField field : jdk.strongFields(type)) {
            int value = heap.reference(object, field);
            boolean toScope = value != Heap.NULL && isScopeOf(value, object);
            references.add(new Description.Reference(
                    closed || (toScope && wrapped.isEmpty())
                            ? OffHeap.FAR
                            : toScope ? OffHeap.toScope(accessor(ownerClass.api(), field)) : OffHeap.INNER,
                    value));
        }
        if (closed) {
            return Optional.of(new Owner(new OffHeap.Claim(null, null, references), List.of()));
        } else if (block != null) {
            handles.put(block, pointers);
        }
        if (type.isA("java.util.zip.Deflater") || type.isA("java.util.zip.Inflater")) {
            wrapped.forEach(each -> each.usualBytes = type.isA("java.util.zip.Inflater") ? INFLATER : DEFLATER);
        }
        // A wrapper is read after what it wraps, so the name that users know wins.
        String shape = wrapped.isEmpty() ? "" : TensorFields.describe(object, jdk);
        wrapped.forEach(each -> each.rename(
                object,
                library,
                HeapClass.isJdk(ownerClass.api())
                        ? type.name.replaceFirst(".*[.$]", "")
                        : ownerClass.api().getSimpleName(),
                shape));
        String call = ownerClass.method().isEmpty() ? "" : "%1$s." + ownerClass.method() + "()";
        NativeHandle handle = new NativeHandle(
                ownerClass.api().getName(),
                call,
                "try { " + call + "; } catch (IllegalStateException closedBefore) {}",
                1,
                NativeHandle.ALL,
                0);
        return Optional.of(new Owner(new OffHeap.Claim(handle, block, references), wrapped));
    }

    /**
     * A handle may be in a helper, such as an {@code AtomicLong} or a cleaner's state.
     *
     * @param wraps whether another owner has the memory, so that the library's helpers only borrow their pointers
     */
    private void addPointers(int object, int depth, boolean wraps, List<Long> pointers) {
        HeapClass type = heap.classOf(object);
        type.instanceFields()
                .filter(field -> field.type == long.class)
                .filter(field -> isPointer(field, heap.primitive(object, field)))
                .mapToLong(field -> heap.primitive(object, field))
                .forEach(pointers::add);
        for (HeapField field : depth < MAX_HELPER_DEPTH ? jdk.strongFields(type) : List.<HeapField>of()) {
            int value = heap.reference(object, field);
            HeapClass helper = value == Heap.NULL ? null : heap.classOf(value);
            if (helper != null
                    && (!wraps || (helper.isJdk && !helper.isA(Buffer.class)))
                    && !isCollection(helper)
                    && !mayOwn(helper)
                    && !helper.isA(Thread.class)
                    && !blocks.hasOwnMemory(value)) {
                addPointers(value, depth + 1, wraps, pointers);
            }
        }
    }

    /** With no process to ask, a field's name and a likely value have to do. */
    private boolean isPointer(HeapField field, long value) {
        return heap.process().isPresent()
                ? value > Integer.MAX_VALUE && memory().mappingOf(value) != null
                : value > AddressSpace.PAGE
                        && value % Long.BYTES == 0
                        && (OwnerClass.isNamedAsPointer(field) || (field.owner.isJdk && field.name.equals("value")));
    }

    /** Whether one object has another in a collection, as a scope has what was made in it. */
    private boolean isScopeOf(int scope, int object) {
        return mayOwn(heap.classOf(scope))
                && membersOf(scope, true).contains(object)
                && !membersOf(scope, false).contains(object);
    }

    /** The objects that can be closed in an object's fields, and in those of its helpers, short of another such object. */
    private Set<Integer> membersOf(int object, boolean inCollectionsToo) {
        return members.computeIfAbsent(inCollectionsToo ? object : -object, _ -> {
            Set<Integer> found = new LinkedHashSet<>();
            addMembers(
                    object,
                    0,
                    OwnerClass.libraryOf(heap.classOf(object).name),
                    inCollectionsToo,
                    new HashSet<>(),
                    found);
            found.remove(object);
            return found;
        });
    }

    private void addMembers(
            int object, int depth, String library, boolean inCollections, Set<Integer> seen, Set<Integer> found) {
        HeapClass type = heap.classOf(object);
        List<Integer> inside = isCollection(type)
                ? jdk.collections
                        .contents(object)
                        .map(JdkCollections.Contents::elements)
                        .orElse(List.of())
                : jdk.strongFields(type).stream()
                        .map(field -> heap.reference(object, field))
                        .toList();
        int before = found.size();
        for (int i = 0; i < inside.size() && (i < SAMPLE || found.size() > before); i++) {
            int value = inside.get(i);
            HeapClass member = value == Heap.NULL ? null : heap.classOf(value);
            if (member != null && mayOwn(member)) {
                found.add(value);
            } else if (member != null
                    && depth < MAX_MEMBER_DEPTH
                    && (isCollection(member)
                            ? inCollections && (!member.isArray || member.isObjectArray)
                            : isOf(library, value))
                    && seen.add(value)) {
                addMembers(value, depth + 1, library, inCollections, seen, found);
            }
        }
    }

    /** Many libraries leave the handle as it was, and note in a flag that it is closed or borrowed. */
    private boolean isClosed(int object) {
        return heap.classOf(object).instanceFields().anyMatch(field -> {
            if (field.type != boolean.class && field.type != AtomicBoolean.class) {
                return false;
            }
            boolean closed = CLOSED.matcher(field.name).matches();
            if (!closed && !OWNING.matcher(field.name).matches()) {
                return false;
            }
            long flag = field.isPrimitive
                    ? heap.primitive(object, field)
                    : heap.number(object, field.name + ".value").orElse(0);
            return closed == (flag != 0);
        });
    }

    private boolean isOf(String library, int object) {
        return !library.isEmpty()
                && OwnerClass.libraryOf(heap.classOf(object).name).equals(library);
    }

    private AddressSpace memory() {
        memory = memory != null ? memory : new AddressSpace(heap.process().orElseThrow());
        return memory;
    }

    private static boolean isCollection(HeapClass type) {
        return type.isArray || (type.isJdk && (type.isA(Collection.class) || type.isA(Map.class)));
    }

    /** How a path goes through a field: by its getter, where it has one that code can call. */
    private static String accessor(Class<?> api, HeapField field) {
        return Stream.of(api.getMethods())
                .filter(method ->
                        method.getParameterCount() == 0 && method.getName().equalsIgnoreCase("get" + field.name))
                .map(method -> "." + method.getName() + "()")
                .findFirst()
                .orElse(" -> " + field.name);
    }
}
