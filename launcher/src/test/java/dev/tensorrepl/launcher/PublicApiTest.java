package dev.tensorrepl.launcher;

import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.importer.ClassFileImporter;
import dev.tensorrepl.launcher.support.Repl;
import dev.tensorrepl.magics.Prelude;
import dev.tensorrepl.magics.plot.Figure;
import dev.tensorrepl.memory.OutOfDeviceMemoryException;
import dev.tensorrepl.nn.Layer;
import dev.tensorrepl.session.Magic;
import dev.tensorrepl.tensor.Tensor;
import dev.tensorrepl.why.Why;
import dev.tensorrepl.why.WhyReport;
import java.io.IOException;
import java.lang.reflect.Constructor;
import java.lang.reflect.Executable;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import picocli.CommandLine;
import picocli.CommandLine.Model.CommandSpec;

/** Programs that were written against a release must keep working, so nothing in the record may go or change. */
class PublicApiTest {
    private static final Path RECORD = Path.of("src/test/resources/public-api.txt");

    @RegisterExtension
    final Repl repl = new Repl();

    @Test
    void nothingRecordedHasGoneAndEverythingNewIsRecorded() throws IOException {
        Set<String> now = new TreeSet<>();
        Stream.concat(
                        new ClassFileImporter()
                                .importPackagesOf(Tensor.class, Layer.class).stream()
                                        .filter(type -> type.getPackageName().matches("dev\\.tensorrepl\\.(tensor|nn)"))
                                        .<Class<?>>map(type -> type.reflect()),
                        Stream.of(Prelude.class, Why.class, WhyReport.class))
                .filter(type -> Modifier.isPublic(type.getModifiers()))
                .flatMap(PublicApiTest::members)
                .forEach(now::add);
        // Cells get one from figure(), so its constructor is no promise.
        members(Figure.class).filter(line -> line.startsWith("Figure: ")).forEach(now::add);
        now.add(OutOfDeviceMemoryException.class + " extends "
                + OutOfDeviceMemoryException.class.getSuperclass().getName());
        flags(new Main().commandLine().getCommandSpec()).forEach(now::add);
        repl.session().magics().values().stream().map(Magic::usage).forEach(usage -> {
            now.add("magic " + usage.name());
            Pattern.compile("(?<![\\w-])--?\\w+")
                    .matcher(usage.arguments())
                    .results()
                    .forEach(flag -> now.add("magic " + usage.name() + " " + flag.group()));
        });
        repl.run("%config").lines().forEach(line -> now.add("setting " + line.split(" ")[0]));
        repl.session().imports().forEach(now::add);

        List<String> recorded = Files.readAllLines(RECORD);
        assertThat(recorded.stream().filter(line -> !now.contains(line)))
                .as("gone or changed")
                .isEmpty();
        if ("update".equals(System.getProperty("api"))) {
            Files.write(RECORD, now);
        } else {
            assertThat(now.stream().filter(line -> !recorded.contains(line)))
                    .as("new; -Dapi=update records it for good")
                    .isEmpty();
        }
    }

    private static Stream<String> members(Class<?> type) {
        return Stream.of(
                        Stream.of(type.toGenericString()),
                        Stream.of(type.getInterfaces())
                                .filter(face -> Modifier.isPublic(face.getModifiers()))
                                .map(face -> type + " is " + face.getName()),
                        Stream.of(type.getFields()).map(Field::toGenericString),
                        // What a user's subclass calls or implements.
                        Stream.concat(Stream.of(type.getDeclaredConstructors()), Stream.of(type.getDeclaredMethods()))
                                .filter(member -> Modifier.isProtected(member.getModifiers())
                                        && !Modifier.isFinal(type.getModifiers()))
                                .map(Executable::toGenericString),
                        Stream.of(type.getConstructors()).map(Constructor::toGenericString),
                        Stream.of(type.getMethods())
                                .filter(method ->
                                        !method.getDeclaringClass().getModule().isNamed())
                                .map(method -> type.getSimpleName() + ": "
                                        + method.toGenericString()
                                                .replace(
                                                        method.getDeclaringClass()
                                                                        .getName() + "." + method.getName(),
                                                        method.getName())))
                .flatMap(lines -> lines)
                .map(line -> line.replaceAll(
                        "public |dev\\.tensorrepl\\.tensor\\.|java\\.(lang|util|util\\.function)\\.(?=[A-Z])", ""));
    }

    private static Stream<String> flags(CommandSpec command) {
        return Stream.of(
                        Stream.of("command " + command.qualifiedName()),
                        command.options().stream()
                                .flatMap(option -> Stream.of(option.names())
                                        .map(name -> "command " + command.qualifiedName() + " " + name + " takes "
                                                + option.arity())),
                        command.subcommands().values().stream()
                                .map(CommandLine::getCommandSpec)
                                .flatMap(PublicApiTest::flags))
                .flatMap(lines -> lines);
    }
}
