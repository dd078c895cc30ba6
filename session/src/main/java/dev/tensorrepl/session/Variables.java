package dev.tensorrepl.session;

import static java.util.stream.Collectors.toSet;

import java.lang.reflect.Field;
import java.util.Collection;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import jdk.jshell.Snippet;
import jdk.jshell.VarSnippet;

/** Keeps the values of variables in step with JShell's declarations: none is lost unannounced, and none is left over. */
final class Variables {
    private final Shell shell;

    /** What to say of each variable that lost its value, unless the same cell declares it again. */
    private final Map<String, String> resets = new LinkedHashMap<>();

    private volatile Map<String, Variable> byName = Map.of();

    Variables(Shell shell) {
        this.shell = shell;
    }

    List<String> takeResets() {
        List<String> notices = List.copyOf(resets.values());
        resets.clear();
        return notices;
    }

    /** In the order of their first declarations. Safe on any thread. */
    List<Variable> all() {
        return List.copyOf(byName.values());
    }

    Optional<Variable> find(String name) {
        return Optional.ofNullable(byName.get(name));
    }

    /**
     * Catches up after JShell has changed anything.
     *
     * @param assigned the variables that are about to get a value, and so need none carried over
     */
    void reconcile(Set<String> assigned) {
        for (Variable variable : all()) {
            if (shell.jshell.status(variable.snippet) == Snippet.Status.RECOVERABLE_NOT_DEFINED) {
                redeclare(variable);
            }
        }
        Map<String, Variable> before = byName;
        Map<String, Variable> now = new LinkedHashMap<>(before);
        Set<String> undefined = new HashSet<>(before.keySet());
        for (VarSnippet snippet : shell.jshell.variables().toList()) {
            Variable old = before.get(snippet.name());
            if (shell.isDefined(snippet) && !snippet.name().isEmpty()) {
                Variable fresh = bind(snippet);
                undefined.remove(fresh.name());
                now.put(fresh.name(), fresh);
                if (old != null && !old.compiledType.equals(fresh.compiledType)) {
                    retype(old, fresh, assigned.contains(fresh.name()));
                }
            } else if (old != null && !assigned.contains(old.name())) {
                resets.put(
                        old.name(),
                        old.name() + " was reset, because its type " + old.type() + " is no longer declared");
            }
        }
        resets.keySet().removeAll(assigned);
        now.keySet().removeAll(undefined);
        byName = now;
        clearUnusedSlots();
    }

    void clearUnusedSlots() {
        shell.engine.slots.clearExcept(byName.values().stream()
                .<Class<?>>map(variable -> variable.slot.getDeclaringClass())
                .collect(toSet()));
    }

    void clear() {
        byName = Map.of();
        clearUnusedSlots();
    }

    /**
     * JShell fails on expressions that involve an inferred intersection type, such as that of the values of
     * {@code Map.of("a", 1, "b", "c")}. So a variable with one is declared again with the type that it was compiled to.
     */
    void simplifyType(String name) {
        find(name)
                .filter(variable ->
                        variable.type().contains("&") && !variable.type().contains("<anonymous"))
                .ifPresent(variable -> {
                    shell.compile(writable(variable) + " " + name + ";", null);
                    reconcile(Set.of());
                });
    }

    private static String writable(Variable variable) {
        return variable.compiledType.contains("$JShell$anonymous")
                ? "java.lang.Object"
                : Wrappers.hide(variable.compiledType).replace('$', '.');
    }

    /** JShell gives up a variable whose initializer no longer compiles, although that has long since run. */
    private void redeclare(Variable variable) {

        // An inferred type may be one that cannot be written.
        for (String type : List.of(variable.snippet.typeName(), writable(variable))) {
            List<Snippet> made = Shell.made(shell.compile(type + " " + variable.name() + ";", null));
            if (made.getFirst() instanceof VarSnippet snippet
                    && shell.jshell.status(snippet).isActive()) {
                return;
            }
        }
    }

    private void retype(Variable old, Variable fresh, boolean assigned) {
        Object value = old.value();
        Slots.clear(fresh.slot);
        if (assigned || value == null) {
            return;
        }
        if (fits(value, old, fresh)) {
            Slots.set(fresh.slot, value);
        } else if (!fresh.isResult()) {
            resets.put(
                    fresh.name(),
                    fresh.name() + " was reset to null, because its type " + fresh.type()
                            + " was replaced by a new version");
        }
    }

    /** Type arguments cannot be checked, so they fit only if there is nothing that they describe. */
    private static boolean fits(Object value, Variable old, Variable fresh) {
        boolean empty = value.getClass().getClassLoader() == null
                && ((value instanceof Collection<?> items && items.isEmpty())
                        || (value instanceof Map<?, ?> map && map.isEmpty()));
        boolean sameClasses = !fresh.compiledType.contains("<") || !old.compiledType.contains("$JShell$");
        return fresh.slot.getType().isInstance(value) && (sameClasses || empty);
    }

    private Variable bind(VarSnippet snippet) {
        try {
            Field declared = shell.engine.loader.get(shell.wrapper(snippet)).getDeclaredField(snippet.name());
            return new Variable(
                    snippet,
                    shell.engine.slots.of(declared),
                    declared.getGenericType().getTypeName());
        } catch (NoSuchFieldException e) {
            throw new LinkageError(snippet.name(), e);
        }
    }
}
