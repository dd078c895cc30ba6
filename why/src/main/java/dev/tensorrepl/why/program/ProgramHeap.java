package dev.tensorrepl.why.program;

import dev.tensorrepl.common.PlainText;
import dev.tensorrepl.holders.CodeOwner;
import dev.tensorrepl.holders.LiveProgram;
import dev.tensorrepl.holders.Root;
import dev.tensorrepl.holders.heap.Description;
import dev.tensorrepl.holders.heap.Heap;
import dev.tensorrepl.holders.heap.HeapClass;
import dev.tensorrepl.holders.live.LiveHeap;
import dev.tensorrepl.memory.Buffer;
import java.util.ArrayList;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CancellationException;
import java.util.function.BiConsumer;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A program whose roots are its static fields, its threads, and some objects that it names. */
final class ProgramHeap implements LiveProgram {
    private static final String TENSOR = "dev.tensorrepl.tensor.Tensor";
    private static final Pattern INFRASTRUCTURE =
            Pattern.compile("dev\\.tensorrepl\\.(common|memory|display|holders|report|why)\\..*");

    /** A path ends at a tensor, whatever is inside it. */
    private static final Description.Link INSIDE_TENSOR = new Description.Link("", 0);

    private final Map<String, ?> named;
    private final List<Class<?>> classes = new ArrayList<>();

    ProgramHeap(Map<String, ?> named) {
        JdkAccess.open();
        this.named = named;
        Set<ClassLoader> loaders = Collections.newSetFromMap(new IdentityHashMap<>());
        Stream.of(
                        Stream.of(ClassLoader.getSystemClassLoader()),
                        Thread.getAllStackTraces().keySet().stream().map(Thread::getContextClassLoader),
                        StackWalker.getInstance(StackWalker.Option.RETAIN_CLASS_REFERENCE)
                                .walk(frames -> frames.map(frame ->
                                                frame.getDeclaringClass().getClassLoader())
                                        .toList())
                                .stream(),
                        named.values().stream()
                                .filter(Objects::nonNull)
                                .map(value -> value.getClass().getClassLoader()))
                .flatMap(each -> each)
                .flatMap(loader -> Stream.iterate(loader, Objects::nonNull, ClassLoader::getParent))
                .filter(loaders::add)
                .forEach(loader -> classes.addAll(LiveHeap.classesOf(loader)));
    }

    @Override
    public void forEachRoot(BiConsumer<Root, @Nullable Object> action) {
        named.forEach((name, value) -> action.accept(
                new Root(Root.Kind.NAMED, PlainText.line(name), "", value == null ? Object.class : value.getClass()),
                value));
    }

    @Override
    public boolean mayBeTarget(HeapClass type) {
        return type.declaration == Buffer.class || type.name.equals(TENSOR);
    }

    @Override
    public long targetId(Heap heap, int object) {
        return heap.classOf(object).declaration == Buffer.class
                ? heap.number(object, "serial").orElseThrow()
                : 0;
    }

    @Override
    public @Nullable Description describe(Heap heap, int object) {
        int inside = heap.classOf(object).name.equals(TENSOR) ? heap.follow(object, "impl") : Heap.NULL;
        return inside == Heap.NULL
                ? null
                : new Description(null, Heap.NULL, List.of(new Description.Reference(INSIDE_TENSOR, inside)));
    }

    @Override
    public CodeOwner ownerOf(HeapClass type) {
        String name = type.name;
        return INFRASTRUCTURE.matcher(name).matches()
                ? CodeOwner.INFRASTRUCTURE
                : name.startsWith("dev.tensorrepl.") ? CodeOwner.LIBRARY : CodeOwner.USER;
    }

    @Override
    public List<Class<?>> loadedClasses() {
        return classes;
    }

    @Override
    public boolean isEditable(HeapClass type) {
        return !type.isJdk;
    }

    @Override
    public void checkInterrupt() {
        if (Thread.currentThread().isInterrupted()) {
            throw new CancellationException("the report was interrupted");
        }
    }
}
