package dev.tensorrepl.session;

import jdk.jshell.DeclarationSnippet;
import jdk.jshell.SnippetEvent;
import java.util.Map;
import jdk.jshell.Diag;
import jdk.jshell.SourceCodeAnalysis;
import jdk.jshell.Snippet;
import jdk.jshell.JShell;
import org.jspecify.annotations.Nullable;
import java.util.stream.Stream;
import java.util.List;
import static java.util.stream.Collectors.groupingBy;

/** JShell, with every change recorded in the {@link SourceMap}. */
final class Shell implements AutoCloseable {
    final Engine engine = new Engine();
    final JShell jshell;
    private String resultName = "$0";

    Shell() {
        jshell = JShell.builder()
                .executionEngine(engine, Map.of())
                .compilerOptions("-parameters", "-g")
                .tempVariableNameGenerator(() -> resultName)
                .build();
    }

    SourceCodeAnalysis analysis() {
        return jshell.sourceCodeAnalysis();
    }

    /** Compiles and loads source without running it. Returns the events of the snippets that the source made. */
    List<SnippetEvent> compile(String source, @Nullable Origin origin) {
        resultName = "$" + (origin == null ? 0 : origin.number());
        List<SnippetEvent> events = jshell.eval(source);
        if (origin != null) {
            made(events).forEach(snippet -> engine.sourceMap.setOrigin(snippet, origin));
        }
        mapLines();
        return events;
    }

    void drop(Snippet snippet) {
        jshell.drop(snippet);
        mapLines();
    }

    /** The snippets that an evaluation was asked for, as opposed to those that it affected. */
    static List<Snippet> made(List<SnippetEvent> events) {
        return events.stream()
                .filter(event -> event.causeSnippet() == null)
                .map(SnippetEvent::snippet)
                .distinct()
                .toList();
    }

    boolean isDefined(Snippet snippet) {
        return jshell.status(snippet).isDefined();
    }

    String wrapper(Snippet snippet) {
        return analysis().wrapper(snippet).fullClassName();
    }

    /** The variables, methods and classes that are not dropped or overwritten. */
    Stream<DeclarationSnippet> declarations() {
        return jshell.snippets()
                .filter(snippet -> snippet instanceof DeclarationSnippet && jshell.status(snippet).isActive())
                .map(DeclarationSnippet.class::cast);
    }

    List<Diag> errors(Snippet snippet) {
        return jshell.diagnostics(snippet).filter(Diag::isError).toList();
    }

    @Override
    public void close() {
        jshell.close();
    }

    private void mapLines() {
        engine.sourceMap.update(
                jshell.snippets()
                        .filter(snippet -> snippet.kind() != Snippet.Kind.IMPORT && isDefined(snippet))
                        .collect(groupingBy(this::wrapper)),
                analysis());
    }
}
