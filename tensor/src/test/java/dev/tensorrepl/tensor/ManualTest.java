package dev.tensorrepl.tensor;

import static java.util.stream.Collectors.toSet;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Set;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class ManualTest {
    @Test
    void theApiPageNamesEveryPublicMethod() throws IOException {
        Set<String> words = Pattern.compile("\\w+")
                .matcher(Files.readString(Path.of("../docs/tensors.md")))
                .results()
                .map(MatchResult::group)
                .collect(toSet());
        assertThat(Stream.of(Tensor.class, Tensors.class, Optimizer.class, SGD.class, Adam.class)
                        .flatMap(type -> Stream.of(type.getDeclaredMethods()))
                        .filter(method -> Modifier.isPublic(method.getModifiers()))
                        .map(Method::getName)
                        .filter(name -> !words.contains(name) && !name.equals("toString")))
                .isEmpty();
    }
}
