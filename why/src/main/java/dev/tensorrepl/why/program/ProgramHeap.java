package dev.tensorrepl.why.program;

import dev.tensorrepl.common.PlainText;
import dev.tensorrepl.common.RawFields;
import dev.tensorrepl.common.RawMemory;
import dev.tensorrepl.holders.Description;
import dev.tensorrepl.holders.HeapModel;
import dev.tensorrepl.holders.Origin;
import dev.tensorrepl.holders.Root;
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
final class ProgramHeap implements HeapModel {
    private static final String TENSOR = "dev.tensorrepl.tensor.Tensor";
    private static final Pattern PLUMBING =
            Pattern.compile("dev\\.tensorrepl\\.(common|memory|display|holders|report|why)(\\..*)?");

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
                .forEach(this::addClassesOf);
    }

    @Override
    public void forEachRoot(BiConsumer<Root, @Nullable Object> action) {
        named.forEach((name, value) -> action.accept(
                new Root(Root.Kind.NAMED, PlainText.line(name), "", value == null ? Object.class : value.getClass()),
                value));
    }

    @Override
    public long targetId(Object object) {
        return object instanceof Buffer buffer ? buffer.serial() : 0;
    }

    @Override
    public boolean mayBeTarget(Class<?> type) {
        return type == Buffer.class || type.getName().equals(TENSOR);
    }

    @Override
    public @Nullable Description describe(Object object) {
        Object inside = object.getClass().getName().equals(TENSOR) ? RawFields.along(object, "impl") : null;
        return inside == null
                ? null
                : new Description(null, null, List.of(new Description.Reference(INSIDE_TENSOR, inside)));
    }

    @Override
    public Origin originOf(Class<?> type) {
        String name = type.getPackageName();
        return PLUMBING.matcher(name).matches()
                ? Origin.PLUMBING
                : name.startsWith("dev.tensorrepl.") ? Origin.LIBRARY : Origin.USER;
    }

    @Override
    public List<Class<?>> loadedClasses() {
        return classes;
    }

    @Override
    public boolean isEditable(Class<?> type) {
        return !Origin.isJdk(type);
    }

    @Override
    public void checkInterrupt() {
        if (Thread.currentThread().isInterrupted()) {
            throw new CancellationException("the report was interrupted");
        }
    }

    /** Each loader keeps a list, which reflection hides. */
    private void addClassesOf(ClassLoader loader) {
        if (RawMemory.reference(loader, RawMemory.offset(ClassLoader.class, "classes")) instanceof List<?> defined) {
            synchronized (defined) {
                defined.forEach(type -> classes.add((Class<?>) type));
            }
        }
    }
}
