package dev.tensorrepl.session;

import java.nio.file.Path;
import java.util.List;
import java.net.URI;
import static java.util.stream.Collectors.joining;

/**
 * What every cell sees.
 *
 * @param imports such as {@code static java.lang.Math.*}. JShell knows them all by the first, so that should be one
 *     that no user would import again.
 * @param modules a class from each of our modules that cells are compiled against
 */
public record Preloaded(List<String> imports, List<Class<?>> modules) {
    /** One snippet, since each costs a run of the compiler. */
    String snippet() {
        return imports.stream().map(name -> "import " + name + ";").collect(joining("\n"));
    }

    List<Path> classPath() {
        return modules.stream()
                .map(type -> Path.of(URI.create(type.getProtectionDomain().getCodeSource().getLocation().toString())))
                .toList();
    }
}
