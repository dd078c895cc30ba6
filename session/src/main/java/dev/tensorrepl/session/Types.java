package dev.tensorrepl.session;

import static java.util.stream.Collectors.toSet;

import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import jdk.jshell.Snippet;
import jdk.jshell.TypeDeclSnippet;

/** Keeps track of the classes that cells declare, and empties the static fields of those that were replaced. */
final class Types {
    private static final String MISSING = "$Undeclared";

    private final Shell shell;
    private final Set<String> everDeclared = new HashSet<>();
    private Set<String> wrappers = Set.of();

    Types(Shell shell) {
        this.shell = shell;
    }

    static boolean isPlaceholder(Snippet snippet) {
        return snippet.source().endsWith(MISSING + " {}");
    }

    /** Whether changing a wrapper in place would keep state that a new declaration should start afresh. */
    boolean hasStatics(String wrapper) {
        return shell.engine.classesOf(wrapper).stream()
                .flatMap(type -> Stream.of(type.getDeclaredFields()))
                .anyMatch(field -> !field.isSynthetic() && java.lang.reflect.Modifier.isStatic(field.getModifiers()));
    }

    /** Notes names for which JShell has made a key, whether or not their declarations were accepted. */
    void saw(List<Snippet> snippets) {
        for (Snippet snippet : snippets) {
            if (snippet instanceof TypeDeclSnippet type) {
                everDeclared.add(type.name());
            }
        }
    }

    /** Catches up after JShell has changed anything. */
    void reconcile() {
        Set<String> gone = new HashSet<>(everDeclared);
        shell.jshell.types().map(TypeDeclSnippet::name).forEach(gone::remove);
        // JShell 25 infers Object for every var while a class that it once saw has no active declaration.
        gone.forEach(name -> shell.compile("class " + name + " extends " + MISSING + " {}", null));

        Set<String> now = shell.jshell
                .types()
                .filter(shell::isDefined)
                .map(shell::wrapper)
                .collect(toSet());
        wrappers.stream().filter(wrapper -> !now.contains(wrapper)).forEach(this::retire);
        wrappers = now;
    }

    void clear() {
        wrappers.forEach(this::retire);
    }

    private void retire(String wrapper) {
        if (!hasStatics(wrapper)) {
            return;
        }
        shell.engine.retire(wrapper);
        for (Class<?> type : shell.engine.classesOf(wrapper)) {
            for (RawFields.Ref field : RawFields.declaredBy(type, true)) {
                // Instances of the old class may live on, and their switches need these tables.
                if (!field.field().getName().startsWith("$SwitchMap$")) {
                    field.clear(type);
                }
            }
        }
    }
}
