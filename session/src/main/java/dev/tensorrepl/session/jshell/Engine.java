package dev.tensorrepl.session.jshell;

import static java.util.Objects.requireNonNullElse;

import dev.tensorrepl.session.runtime.CellLoader;
import dev.tensorrepl.session.runtime.Ownership;
import dev.tensorrepl.session.runtime.Slots;
import dev.tensorrepl.session.runtime.SourceMap;
import dev.tensorrepl.session.source.Wrappers;
import dev.tensorrepl.session.weaving.ClassShape;
import dev.tensorrepl.session.weaving.Weaver;
import java.io.File;
import java.lang.classfile.ClassModel;
import java.lang.instrument.ClassDefinition;
import java.lang.instrument.Instrumentation;
import java.lang.instrument.UnmodifiableClassException;
import java.net.MalformedURLException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import jdk.jshell.spi.ExecutionControl;
import jdk.jshell.spi.ExecutionControlProvider;
import jdk.jshell.spi.ExecutionEnv;
import org.jspecify.annotations.Nullable;

/** What JShell loads its classes into. It runs nothing: {@code Evaluator} does that once JShell has returned. */
public final class Engine implements ExecutionControl, ExecutionControlProvider {
    public final CellLoader loader;
    final Slots slots;
    public final SourceMap sourceMap;

    public final Ownership ownership;
    private final Weaver weaver;
    private final Map<String, Set<String>> classesByWrapper = new HashMap<>();

    /** Wrappers that must not be changed in place, so that JShell makes new ones. */
    private final Set<String> retired = new HashSet<>();

    private final Set<String> watched = new HashSet<>();
    private final Map<String, ClassShape> shapes = new HashMap<>();

    Engine(Ownership ownership, SourceMap sourceMap) {
        this.sourceMap = sourceMap;
        this.loader = new CellLoader(sourceMap);
        this.slots = new Slots(loader, ownership);
        this.weaver = new Weaver(slots);
        this.ownership = ownership;
    }

    /** The classes that are, or are nested in, a wrapper. */
    List<Class<?>> classesOf(String wrapper) {
        List<Class<?>> classes = new ArrayList<>();
        for (String className : classesByWrapper.getOrDefault(wrapper, Set.of())) {
            try {
                classes.add(loader.get(className));
            } catch (LinkageError e) {
                // What cannot be loaded has no state.
            }
        }
        return classes;
    }

    void retire(String wrapper) {
        retired.add(wrapper);
    }

    boolean isRetired(String wrapper) {
        return retired.contains(wrapper);
    }

    /** Has the next compilation replace a wrapper if its static fields would get other values. */
    void watchStatics(String wrapper) {
        watched.add(wrapper);
    }

    void endCompilation() {
        watched.clear();
    }

    Set<String> wrappers() {
        return classesByWrapper.keySet();
    }

    @Override
    public void load(ClassBytecodes[] classes) {
        for (ClassBytecodes compiled : classes) {
            classesByWrapper.merge(
                    wrapperOf(compiled),
                    Set.of(compiled.name()),
                    (some, one) -> Stream.concat(some.stream(), one.stream()).collect(Collectors.toUnmodifiableSet()));
            loader.add(compiled.name(), weave(compiled));
            remember(compiled);
        }
    }

    @Override
    public void redefine(ClassBytecodes[] classes) throws ClassInstallException {
        Optional<Instrumentation> instrumentation = Agent.instrumentation();
        String refusal = "replaced instead";
        if (instrumentation.isPresent() && Stream.of(classes).allMatch(this::mayChangeInPlace)) {
            try {
                instrumentation
                        .get()
                        .redefineClasses(Stream.of(classes)
                                .map(compiled -> new ClassDefinition(loader.get(compiled.name()), weave(compiled)))
                                .toArray(ClassDefinition[]::new));
                Stream.of(classes).forEach(this::remember);
                return;
            } catch (ReflectiveOperationException
                    | UnmodifiableClassException
                    | UnsupportedOperationException
                    | LinkageError e) {
                refusal = e.toString();
            }
        }
        Stream.of(classes).map(Engine::wrapperOf).forEach(sourceMap::discard);
        throw new ClassInstallException(refusal, new boolean[classes.length]);
    }

    @Override
    public String invoke(String className, String methodName) {
        return "";
    }

    @Override
    public String varValue(String className, String varName) throws NotImplementedException {
        throw new NotImplementedException("values are in slots");
    }

    @Override
    public void addToClasspath(String path) throws InternalException {
        try {
            for (String entry : path.split(File.pathSeparator)) {
                loader.add(Path.of(entry));
            }
        } catch (MalformedURLException e) {
            throw new InternalException(e.toString());
        }
    }

    @Override
    public void stop() {}

    @Override
    public Object extensionCommand(String command, Object argument) throws NotImplementedException {
        throw new NotImplementedException(command);
    }

    @Override
    public void close() {}

    @Override
    public String name() {
        return "tensor-repl";
    }

    @Override
    public ExecutionControl generate(ExecutionEnv environment, @Nullable Map<String, String> parameters) {
        return this;
    }

    private byte[] weave(ClassBytecodes compiled) {
        byte[] woven = weaver.weave(
                Weaver.parse(compiled.bytecodes()), shapeOf(compiled), sourceMap.sitesOf(wrapperOf(compiled)));
        return ownership.weave(woven, loader);
    }

    private boolean mayChangeInPlace(ClassBytecodes compiled) {
        String wrapper = wrapperOf(compiled);
        return !retired.contains(wrapper)
                && (!watched.contains(wrapper) || shapeOf(compiled).hasSameStatics(Weaver.parse(compiled.bytecodes())));
    }

    private ClassShape shapeOf(ClassBytecodes compiled) {
        return shapes.getOrDefault(compiled.name(), new ClassShape());
    }

    private void remember(ClassBytecodes compiled) {
        ClassModel model = Weaver.parse(compiled.bytecodes());
        if (ClassShape.matters(model)) {
            shapes.computeIfAbsent(compiled.name(), _ -> new ClassShape()).update(model);
        }
    }

    private static String wrapperOf(ClassBytecodes compiled) {
        return requireNonNullElse(Wrappers.around(compiled.name()), compiled.name());
    }
}
