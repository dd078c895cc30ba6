package dev.tensorrepl.session;

import static java.util.Comparator.comparingInt;
import static java.util.Objects.requireNonNull;

import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.IntUnaryOperator;
import jdk.jshell.Snippet;
import jdk.jshell.SourceCodeAnalysis;
import org.jspecify.annotations.Nullable;

/** Leads from lines of compiled wrappers back to lines of cells. Safe to read from any thread. */
final class SourceMap {
    private static final StackWalker WALKER = StackWalker.getInstance();

    /** One compilation of a wrapper. Its lines are known only once JShell has returned its snippets. */
    private static final class Version {
        final Map<Integer, Integer> sitesByLine = new HashMap<>();
        volatile Map<Integer, Location> lines = Map.of();
    }

    private static final class Site {
        final Version version;
        final int line;

        @Nullable
        Location location;

        Site(Version version, int line) {
            this.version = version;
            this.line = line;
        }
    }

    private final Map<String, Version> latest = new ConcurrentHashMap<>();
    private final Map<String, Version> unmapped = new HashMap<>();
    private final Map<Snippet, Origin> origins = new HashMap<>();
    private volatile Site[] sites = new Site[256];
    private int siteCount;

    /** Numbers the call sites of a class that is being loaded or redefined. */
    IntUnaryOperator sitesOf(String wrapper) {
        Version version = unmapped.computeIfAbsent(wrapper, _ -> new Version());
        return line -> version.sitesByLine.computeIfAbsent(line, _ -> {
            Site[] grown = siteCount < sites.length ? sites : Arrays.copyOf(sites, 2 * siteCount);
            grown[siteCount] = new Site(version, line);
            sites = grown;
            return siteCount++;
        });
    }

    /** Forgets a version that did not get loaded. */
    void discard(String wrapper) {
        unmapped.remove(wrapper);
    }

    /** Has a wrapper mapped anew. JShell does not load one again whose bytes are the same, though its cell is another. */
    void remap(String wrapper) {
        Version loaded = latest.get(wrapper);
        if (loaded != null) {
            unmapped.putIfAbsent(wrapper, loaded);
        }
    }

    void setOrigin(Snippet snippet, Origin origin) {
        origins.put(snippet, origin);
    }

    @Nullable
    Origin origin(Snippet snippet) {
        return origins.get(snippet);
    }

    /** Maps the wrappers that were loaded since the last call, given the snippets now in each. */
    void update(Map<String, List<Snippet>> byWrapper, SourceCodeAnalysis analysis) {
        unmapped.forEach((wrapper, version) -> {
            List<Snippet> snippets = byWrapper.getOrDefault(wrapper, List.of()).stream()
                    .filter(origins::containsKey)
                    .toList();
            if (!snippets.isEmpty()) {
                version.lines = lines(snippets, analysis.wrapper(snippets.getFirst()));
                version.sitesByLine.values().forEach(site -> sites[site].location = null);
            }
            latest.put(wrapper, version);
        });
        unmapped.clear();
    }

    @Nullable
    Location locate(String className, int line) {
        String wrapper = Wrappers.around(className);
        Version version = wrapper == null ? null : latest.get(wrapper);
        return version == null ? null : version.lines.get(line);
    }

    /** The innermost line of a cell that the calling thread is in. */
    @Nullable
    Location here() {
        if (Thread.currentThread() instanceof CellThread thread) {
            if (thread.site == CellThread.NO_SITE) {
                return null;
            }
            Site site = sites[thread.site];
            if (site.location == null) {
                site.location = site.version.lines.get(site.line);
            }
            return site.location;
        }
        return WALKER.walk(frames -> frames.filter(frame -> frame.getClassName().startsWith("REPL."))
                        .findFirst())
                .map(frame -> locate(frame.getClassName(), frame.getLineNumber()))
                .orElse(null);
    }

    private Map<Integer, Location> lines(List<Snippet> snippets, SourceCodeAnalysis.SnippetWrapper wrapper) {
        Map<Integer, Location> lines = new HashMap<>();
        String wrapped = wrapper.wrapped();
        int afterImports = wrapped.indexOf("\nclass $JShell$");
        int start = 0;
        int number = 1;
        for (String line : wrapped.split("\n")) {
            String code = line.stripLeading();
            if (start > afterImports && !code.isEmpty()) {
                int position = wrapper.wrappedToSourcePosition(start + line.length() - code.length());
                // Overloads share a wrapper, and JShell does not say which of them a position is in.
                Snippet snippet = Collections.max(snippets, comparingInt(each -> agreement(each, position, code)));
                lines.put(number, requireNonNull(origins.get(snippet)).locate(position));
            }
            start += line.length() + 1;
            number++;
        }
        return lines;
    }

    private static int agreement(Snippet snippet, int position, String code) {
        int length = 0;
        while (length < code.length() && snippet.source().regionMatches(position + length, code, length, 1)) {
            length++;
        }
        return length;
    }
}
