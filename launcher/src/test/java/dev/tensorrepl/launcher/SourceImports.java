package dev.tensorrepl.launcher;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Which of our packages name which others in their sources. Bytecode omits a class that gave only an inlined constant. */
final class SourceImports {
    private static final Pattern COMMENT_OR_LITERAL = Pattern.compile(
            "(?s)/\\*.*?\\*/|//[^\\n]*+|\"\"\".*?\"\"\"|\"(?:\\\\.|[^\"\\\\])*+\"|'(?:\\\\.|[^'\\\\])++'");
    private static final Pattern OUR_PACKAGE = Pattern.compile("dev\\.tensorrepl(\\.[a-z]\\w*)+");

    private final Map<String, Set<String>> named = new TreeMap<>();

    SourceImports(List<Path> sources) throws IOException {
        for (Path source : sources) {
            Matcher name = OUR_PACKAGE.matcher(
                    COMMENT_OR_LITERAL.matcher(Files.readString(source)).replaceAll(" "));
            // The first is the file's own package.
            if (name.find()) {
                String own = name.group();
                Set<String> others = named.computeIfAbsent(own, _ -> new TreeSet<>());
                while (name.find()) {
                    others.add(name.group());
                }
                others.remove(own);
            }
        }
    }

    Set<String> namedBy(String from) {
        return named.getOrDefault(from, Set.of());
    }

    /** Returns a cycle, as a path that ends where it starts, or an empty list if there is none. */
    List<String> findCycle() {
        return findCycle(named.keySet(), new ArrayList<>(), new TreeSet<>());
    }

    private List<String> findCycle(Set<String> candidates, List<String> path, Set<String> visited) {
        for (String next : candidates) {
            int earlier = path.indexOf(next);
            path.add(next);
            List<String> cycle = earlier >= 0
                    ? path.subList(earlier, path.size())
                    : visited.add(next) ? findCycle(namedBy(next), path, visited) : List.of();
            if (!cycle.isEmpty()) {
                return cycle;
            }
            path.removeLast();
        }
        return List.of();
    }
}
