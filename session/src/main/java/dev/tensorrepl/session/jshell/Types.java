package dev.tensorrepl.session.jshell;

import dev.tensorrepl.common.RawFields;
import dev.tensorrepl.session.source.Token;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Stream;
import jdk.jshell.DeclarationSnippet;
import jdk.jshell.Snippet;
import jdk.jshell.TypeDeclSnippet;
import jdk.jshell.VarSnippet;

/** Keeps track of the classes that cells declare, and empties the static fields of those that were replaced. */
public final class Types {
    private static final String MISSING = "$Undeclared";

    private final Shell shell;
    private final Consumer<String> notice;
    private final Set<String> everDeclared = new HashSet<>();

    /** Methods are here for their local classes. */
    private Map<String, DeclarationSnippet> byWrapper = Map.of();

    public Types(Shell shell, Consumer<String> notice) {
        this.shell = shell;
        this.notice = notice;
    }

    public static boolean isPlaceholder(Snippet snippet) {
        return snippet.source().endsWith(MISSING + " {}");
    }

    /** Whether a wrapper's classes have static fields that are more than constants. */
    boolean hasStaticState(String wrapper) {
        return statics(wrapper).anyMatch(field -> {
            boolean constant =
                    field.getType().isPrimitive() || field.getType() == String.class || field.isEnumConstant();
            return !constant || !Modifier.isFinal(field.getModifiers());
        });
    }

    /** Notes names for which JShell has made a key, whether or not their declarations were accepted. */
    void saw(List<Snippet> snippets) {
        for (Snippet snippet : snippets) {
            if (snippet instanceof TypeDeclSnippet type) {
                everDeclared.add(type.name());
            }
        }
    }

    /** JShell would compile a sealed type against the placeholders of its subclasses, and reject it. */
    void makeWayFor(List<Token> tokens) {
        if (tokens.stream().anyMatch(token -> token.is("permits"))) {
            shell.jshell.types().filter(Types::isPlaceholder).toList().forEach(shell::drop);
        }
    }

    /** Catches up after JShell has changed anything. */
    void reconcile() {
        Set<String> gone = new HashSet<>(everDeclared);
        shell.jshell.types().map(TypeDeclSnippet::name).forEach(gone::remove);
        // JShell 25 infers Object for every var while a class that it once saw has no active declaration.
        gone.forEach(name -> shell.compile("class " + name + " extends " + MISSING + " {}", null));

        Map<String, DeclarationSnippet> now = new HashMap<>();
        shell.declarations()
                .filter(snippet -> !(snippet instanceof VarSnippet) && shell.isDefined(snippet))
                .forEach(snippet -> now.put(shell.wrapper(snippet), snippet));
        byWrapper.forEach((wrapper, snippet) -> {
            if (!now.containsKey(wrapper)) {
                if (shell.jshell.status(snippet).isActive() && hasStaticState(wrapper)) {
                    notice.accept("the static fields of " + snippet.name()
                            + " were reset, because a class that it uses was replaced");
                }
                retire(wrapper);
            }
        });
        byWrapper = now;
    }

    public void clear() {
        shell.engine.wrappers().forEach(this::retire);
    }

    private Stream<Field> statics(String wrapper) {
        return shell.engine.classesOf(wrapper).stream()
                .flatMap(type -> Stream.of(type.getDeclaredFields()))
                .filter(field -> !field.isSynthetic() && Modifier.isStatic(field.getModifiers()));
    }

    private void retire(String wrapper) {
        if (statics(wrapper).findAny().isEmpty()) {
            return;
        }
        shell.engine.retire(wrapper);
        for (Class<?> type : shell.engine.classesOf(wrapper)) {
            for (RawFields.Ref field : RawFields.declaredBy(type, true)) {
                // Instances of the old class may live on, and their switches need these tables.
                if (!field.field().getName().startsWith("$SwitchMap$") && field.get(type) != null) {
                    shell.engine.loader.vacancies.cleared(field.field());
                    field.clear(type);
                }
            }
        }
    }
}
