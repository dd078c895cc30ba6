package dev.tensorrepl.session.runtime;

import dev.tensorrepl.common.RawMemory;
import java.net.MalformedURLException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.sql.DriverManager;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;

/** Loads the classes of cells, and of what the user added to the class path. */
public final class CellLoader extends URLClassLoader {
    /** The loader holds this, so that code which outlives a reset still finds its own. */
    public final StaleCodeGuard guard;

    private final Map<String, byte[]> undefined = new ConcurrentHashMap<>();

    /** Passes on the JDK's classes and our own, and hides our libraries, so that users can load other versions. */
    private static final class Screen extends ClassLoader {
        Screen() {
            super(getPlatformClassLoader());
        }

        /** The JDK's loaders keep a lock for every name that they are asked for, for good. */
        @Override
        protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
            if (name.startsWith("REPL.")) {
                throw new ClassNotFoundException(name);
            }
            return super.loadClass(name, resolve);
        }

        @Override
        protected Class<?> findClass(String name) throws ClassNotFoundException {
            if (!name.startsWith("dev.tensorrepl.")) {
                throw new ClassNotFoundException(name);
            }
            return CellLoader.class.getClassLoader().loadClass(name);
        }
    }

    public CellLoader(SourceMap sourceMap) {
        super(sourceMap.startOver(), new URL[0], new Screen());
        guard = new StaleCodeGuard(sourceMap);
    }

    public void add(String className, byte[] bytes) {
        undefined.put(className, bytes);
    }

    public void add(Path classPathEntry) throws MalformedURLException {
        addURL(classPathEntry.toUri().toURL());
        // It looks for drivers only while this is false. Its next use then finds the new ones, also after a reset.
        RawMemory.putStatic(DriverManager.class, "driversInitialized", false);
    }

    /** A class that was added, not yet initialized. */
    public Class<?> get(String className) {
        try {
            return Class.forName(className, false, this);
        } catch (ClassNotFoundException e) {
            throw new LinkageError(className, e);
        }
    }

    Optional<Class<?>> ifLoaded(String className) {
        return Optional.ofNullable(findLoadedClass(className));
    }

    @Override
    protected Class<?> findClass(String name) throws ClassNotFoundException {
        byte[] bytes = undefined.get(name);
        if (bytes == null) {
            return super.findClass(name);
        }
        Class<?> defined = defineClass(name, bytes, 0, bytes.length);
        undefined.remove(name);
        return defined;
    }
}
