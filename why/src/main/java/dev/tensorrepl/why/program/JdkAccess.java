package dev.tensorrepl.why.program;

import dev.tensorrepl.common.RawMemory;
import dev.tensorrepl.holders.HeapModel;
import java.lang.reflect.Method;
import java.util.Optional;

/** Gets at the JDK's internals with one flag, where the REPL has several. */
public final class JdkAccess {
    private static final Module BASE = Object.class.getModule();
    private static final Module OWN = JdkAccess.class.getModule();

    private JdkAccess() {}

    /** Returns the flag that the JVM lacks, if it does. */
    public static Optional<String> missingFlag() {
        return BASE.isOpen("java.lang", OWN)
                ? Optional.empty()
                : Optional.of("--add-opens=java.base/java.lang=" + (OWN.isNamed() ? OWN.getName() : "ALL-UNNAMED"));
    }

    /** Exports the two packages by which fields are read and virtual threads are listed. */
    static void open() {
        missingFlag().ifPresent(flag -> {
            throw new IllegalStateException("Why reads the private fields of objects, so start the JVM with " + flag);
        });
        try {
            Method export = Module.class.getDeclaredMethod("implAddExports", String.class, Module.class);
            export.setAccessible(true);
            export.invoke(BASE, "jdk.internal.misc", RawMemory.class.getModule());
            export.invoke(BASE, "jdk.internal.vm", HeapModel.class.getModule());
        } catch (ReflectiveOperationException e) {
            throw new IllegalStateException("Why does not know the internals of this JDK: " + Runtime.version(), e);
        }
    }
}
