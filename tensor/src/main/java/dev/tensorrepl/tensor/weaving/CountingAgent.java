package dev.tensorrepl.tensor.weaving;

import dev.tensorrepl.tensor.counting.Calls;
import java.lang.instrument.ClassFileTransformer;
import java.lang.instrument.Instrumentation;
import java.security.ProtectionDomain;
import java.util.Arrays;
import java.util.function.BiPredicate;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Weaves classes as they load. It is what {@code -javaagent:tensor.jar} starts. */
public final class CountingAgent implements ClassFileTransformer {
    private static final Pattern OURS = Pattern.compile("dev/tensorrepl/(tensor|nn|memory|common|cuda)/.*");

    private final CountingWeaver weaver;
    private final BiPredicate<ClassLoader, String> chosen;

    /** Weaves the classes that a predicate picks by their loaders and internal names. */
    public CountingAgent(Instrumentation instrumentation, BiPredicate<ClassLoader, String> chosen) {
        this.weaver = new CountingWeaver(BorrowingMethods.USUAL, () -> FieldWatcher.start(instrumentation));
        this.chosen = chosen;
    }

    public static void premain(@Nullable String arguments, Instrumentation instrumentation) {
        instrumentation.addTransformer(new CountingAgent(instrumentation, (_, _) -> true));
    }

    /** Should this throw, the JVM loads the class as it is, and it is then not known as woven. */
    @Override
    public byte @Nullable [] transform(
            @Nullable ClassLoader loader,
            @Nullable String name,
            @Nullable Class<?> redefined,
            @Nullable ProtectionDomain domain,
            byte[] bytes) {
        if (loader == null || (name != null && OURS.matcher(name).matches())) {
            return null;
        }
        try {
            byte[] woven = name != null && chosen.test(loader, name) ? weaver.weaveCompiled(bytes, loader) : bytes;
            return Arrays.equals(woven, bytes) ? null : woven;
        } finally {
            if (name == null || !Calls.isDeclared(loader, name.replace('/', '.'))) {
                FieldWatcher.exposeAll(bytes);
            }
        }
    }
}
