package dev.tensorrepl.tensor;

import static java.util.stream.Collectors.toSet;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class ManualTest {
    @Test
    void theApiTablesListEveryPublicMethod() throws IOException {
        Set<String> listed = listed(Files.readString(Path.of("../docs/tensors.md")));
        assertThat(methods(Tensor.class).map(name -> "." + name)).isSubsetOf(listed);
        assertThat(methods(Tensors.class, TensorFiles.class, AbstractOptimizer.class, SGD.class, Adam.class))
                .isSubsetOf(listed);
    }

    @Test
    void proseAndOtherLibrariesColumnsListNothing() {
        assertThat(listed("Take `.any` of all.\n| `.get(mask)` or sum, `ones` | `.max` |"))
                .containsExactlyInAnyOrder(".get", "ones");
    }

    /** The names that open a code span in a table's first column, a tensor's methods with their dot. */
    private static Set<String> listed(String page) {
        return page.lines()
                .filter(line -> line.startsWith("| "))
                .flatMap(row -> Pattern.compile("`(\\.?\\w+)[^`]*`")
                        .matcher(row.split("\\|")[1])
                        .results())
                .map(match -> match.group(1))
                .collect(toSet());
    }

    private static Stream<String> methods(Class<?>... types) {
        return Stream.of(types)
                .flatMap(type -> Stream.of(type.getDeclaredMethods()))
                .filter(method -> Modifier.isPublic(method.getModifiers()))
                .map(Method::getName)
                .filter(name -> !name.equals("toString"));
    }
}
