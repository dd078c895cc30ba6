package dev.tensorrepl.session;

import dev.tensorrepl.session.runtime.Ownership;
import java.net.URI;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Consumer;

/**
 * What every cell sees.
 *
 * @param imports besides the module {@code java.base}, such as {@code static java.lang.Math.*}. JShell knows them all by
 *     the first, so that should be a single class that no user would import again.
 * @param modules a class from each of our modules that cells are compiled against
 * @param warmUp gets typical code compiled, by passing it on, and prepares whatever else is slow the first time
 */
public record Preloaded(
        List<String> imports, List<Class<?>> modules, Ownership ownership, Consumer<Consumer<String>> warmUp) {
    List<Path> classPath() {
        return modules.stream()
                .map(type -> Path.of(URI.create(
                        type.getProtectionDomain().getCodeSource().getLocation().toString())))
                .toList();
    }
}
