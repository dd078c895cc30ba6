package dev.tensorrepl.report.diagnosis;

import dev.tensorrepl.holders.Edge;
import dev.tensorrepl.holders.Node;
import dev.tensorrepl.holders.ObjectGraph;
import dev.tensorrepl.holders.heap.Heap;
import dev.tensorrepl.holders.jdk.JdkCollections;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * The JDK's containers whose elements a statement can visit or replace. In the templates, 1 is the container, 2 the
 * name of a lambda's parameter, and 3 its body.
 */
enum Container {
    LIST(
            List.class,
            "%s",
            "%1$s.replaceAll(%2$s -> %3$s)",
            "ArrayList|LinkedList|Vector|Stack|CopyOnWriteArrayList|Arrays\\$ArrayList"),
    ARRAY(Object[].class, "Arrays.asList(%s)", "Arrays.asList(%1$s).replaceAll(%2$s -> %3$s)", ""),
    MAP(
            Map.class,
            "%s.values()",
            "%1$s.replaceAll((_, %2$s) -> %3$s)",
            "(Linked|Concurrent|Identity|)HashMap|TreeMap|EnumMap|Hashtable|ConcurrentSkipListMap"),
    QUEUE_OR_SET(
            Collection.class,
            "%s",
            "%1$s.stream().toList().forEach(%2$s -> { %1$s.remove(%2$s); %1$s.add(%3$s); })",
            "ArrayDeque|LinkedList|(Linked)?HashSet|(Array|Linked)BlockingQueue|LinkedBlockingDeque|ConcurrentLinked(Queue|Deque)"),
    IMMUTABLE_LIST(List.class, "%s", "%1$s.stream().map(%2$s -> %3$s).toList()", "ImmutableCollections\\$List(12|N)"),
    IMMUTABLE_MAP(
            Map.class,
            "%s.entrySet()",
            "%1$s.entrySet().stream().collect(Collectors.toMap(Map.Entry::getKey, %2$s -> %3$s))",
            "ImmutableCollections\\$Map(1|N)");

    private final Class<?> declaredAs;
    private final String iterable;
    private final String replacement;

    /** Only exact classes, since a subclass's methods may be the user's code. */
    private final Pattern classes;

    Container(Class<?> declaredAs, String iterable, String replacement, String classes) {
        this.declaredAs = declaredAs;
        this.iterable = iterable;
        this.replacement = replacement;
        this.classes = Pattern.compile("java\\.util\\.(concurrent\\.)?(" + classes + ")");
    }

    static Optional<Container> of(int value, DeclaredType type, ObjectGraph graph) {
        return Stream.of(values())
                .filter(kind -> value != Heap.NULL && kind.declaredAs.isAssignableFrom(type.raw()))
                .filter(kind -> kind == ARRAY
                        || kind.classes
                                .matcher(graph.heap().classOf(value).name)
                                .matches())
                .findFirst();
    }

    /** The references that go when all elements do. */
    static List<Edge> contents(Node container) {
        return container.edges().stream()
                .filter(edge -> edge.field == null || !JdkCollections.survivesClearing(edge.field))
                .toList();
    }

    /** Whether the replacement is a statement. Otherwise it is a new container. */
    boolean isMutable() {
        return this != IMMUTABLE_LIST && this != IMMUTABLE_MAP;
    }

    boolean isClearable() {
        return isMutable() && this != ARRAY;
    }

    /** The element, given the lambda's parameter. */
    String element(String parameter) {
        return this == IMMUTABLE_MAP ? parameter + ".getValue()" : parameter;
    }

    String visit(String code, String parameter, String body) {
        return iterable.formatted(code) + ".forEach(" + parameter + " -> " + body + ")";
    }

    String replace(String code, String parameter, String value) {
        return replacement.formatted(code, parameter, value);
    }
}
