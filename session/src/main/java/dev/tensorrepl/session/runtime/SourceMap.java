package dev.tensorrepl.session.runtime;

import static java.util.Comparator.comparingInt;
import static java.util.Objects.requireNonNull;

import dev.tensorrepl.session.source.CallSite;
import dev.tensorrepl.session.source.Location;
import dev.tensorrepl.session.source.SnippetOrigin;
import dev.tensorrepl.session.source.Wrappers;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.IntUnaryOperator;
import java.util.stream.Stream;
import jdk.jshell.Snippet;
import jdk.jshell.SourceCodeAnalysis;
import org.jspecify.annotations.Nullable;

/**
 * Leads from lines of compiled wrappers back to lines of cells. It lasts for the whole session, since code can outlive a
 * reset. Safe to read from any thread.
 */
public final class SourceMap {
    private static final StackWalker WALKER = StackWalker.getInstance();
    private static final int MAX_SITE = (1 << CellThread.SITE_BITS) - 1;
    private static final int CACHE_BITS = 10;

    /** One compilation of a wrapper. Its lines are known only once JShell has returned its snippets. */
    private static final class Version {
        volatile Map<Integer, Location> lines = Map.of();
    }

    private record Site(Version version, int line) {}

    /** Wrappers' names start again after a reset. */
    private record Wrapper(
            @Nullable String loader, @Nullable String name) {}

    private record Resolved(long sites, @Nullable CallSite site) {}

    /** Gives a loop the same object each time. It is replaced whenever lines may have changed. */
    private static final class Cache {
        final @Nullable Resolved[] bySites = new Resolved[1 << CACHE_BITS];
        final Map<CallSite, CallSite> walked = new ConcurrentHashMap<>();
    }

    private final Map<Wrapper, Version> latest = new ConcurrentHashMap<>();
    private final Map<String, Version> unmapped = new HashMap<>();
    private final Map<Snippet, SnippetOrigin> origins = new HashMap<>();
    private volatile Site[] sites = new Site[256];
    private volatile Cache cache = new Cache();
    private int lastSite = CellThread.NO_SITES;
    private int loaders;
    private String loader = "";

    /** Begins with a new JShell. Returns the name that its class loader must have. */
    String startOver() {
        origins.clear();
        unmapped.clear();
        loader = "cells" + ++loaders;
        return loader;
    }

    /** Numbers the call sites of a class that is being loaded or redefined. */
    public IntUnaryOperator sitesOf(String wrapper) {
        return sitesOf(unmapped.computeIfAbsent(wrapper, _ -> new Version()));
    }

    private IntUnaryOperator sitesOf(Version version) {
        Map<Integer, Integer> sitesByLine = new HashMap<>();
        return line -> sitesByLine.computeIfAbsent(line, _ -> {
            if (lastSite == MAX_SITE) {
                return CellThread.NO_SITES;
            }
            Site[] grown = ++lastSite < sites.length ? sites : Arrays.copyOf(sites, 2 * lastSite);
            grown[lastSite] = new Site(version, line);
            sites = grown;
            return lastSite;
        });
    }

    /** Forgets a version that did not get loaded. */
    public void discard(String wrapper) {
        unmapped.remove(wrapper);
    }

    /** Has a wrapper mapped anew. JShell does not load one again whose bytes are the same, though its cell is another. */
    public void remap(String wrapper) {
        Version loaded = latest.get(new Wrapper(loader, wrapper));
        if (loaded != null) {
            unmapped.putIfAbsent(wrapper, loaded);
        }
    }

    /** Returns the sites of a class that has the lines of a loaded wrapper, whatever became of its snippet. */
    public IntUnaryOperator sitesLike(String original, String wrapper) {
        Version version = latest.getOrDefault(new Wrapper(loader, original), new Version());
        latest.put(new Wrapper(loader, wrapper), version);
        return sitesOf(version);
    }

    public void setOrigin(Snippet snippet, SnippetOrigin origin) {
        origins.put(snippet, origin);
    }

    public void forget(Snippet snippet) {
        origins.remove(snippet);
    }

    public @Nullable SnippetOrigin origin(Snippet snippet) {
        return origins.get(snippet);
    }

    /** Maps the wrappers that were loaded since the last call, given the snippets now in each. */
    public void update(Map<String, List<Snippet>> byWrapper, SourceCodeAnalysis analysis) {
        unmapped.forEach((wrapper, version) -> {
            List<Snippet> snippets = byWrapper.getOrDefault(wrapper, List.of()).stream()
                    .filter(origins::containsKey)
                    .toList();
            if (!snippets.isEmpty()) {
                version.lines = lines(snippets, analysis.wrapper(snippets.getFirst()));
            }
            latest.put(new Wrapper(loader, wrapper), version);
        });
        unmapped.clear();
        cache = new Cache();
    }

    public @Nullable Location locate(StackTraceElement frame) {
        Version version = latest.get(new Wrapper(frame.getClassLoaderName(), Wrappers.around(frame.getClassName())));
        return version == null ? null : version.lines.get(frame.getLineNumber());
    }

    /** The innermost lines of cells that the calling thread is in. */
    public @Nullable CallSite here() {
        if (!(Thread.currentThread() instanceof CellThread thread)) {
            CallSite site = walk();
            return site == null ? null : cache.walked.computeIfAbsent(site, same -> same);
        }
        long packed = thread.sites;
        @Nullable Resolved[] known = cache.bySites;
        int index = (int) ((packed * 0x9E3779B97F4A7C15L) >>> (Long.SIZE - CACHE_BITS));
        Resolved resolved = known[index];
        if (resolved == null || resolved.sites != packed) {
            resolved = new Resolved(packed, unpack(packed));
            known[index] = resolved;
        }
        return resolved.site;
    }

    /** Finds the call site by walking the stack, which also knows the lines that call nothing. */
    @Nullable
    CallSite walk() {
        return WALKER.walk(frames -> {
            List<Location> lines = new ArrayList<>();
            StackTraceElement inner = null;
            for (Iterator<StackWalker.StackFrame> all = inCells(frames).iterator();
                    lines.size() < CellThread.MAX_SITES && all.hasNext(); ) {
                StackTraceElement frame = all.next().toStackTraceElement();
                Location location = locate(frame);
                if (location == null) {
                    break;
                } else if (inner == null || !mayBeBridge(frame, inner)) {
                    lines.add(location);
                }
                if (!Wrappers.hasCaller(frame.getMethodName())) {
                    break;
                }
                inner = frame;
            }
            return CallSite.of(lines);
        });
    }

    /** Whether the calling thread is in a cell's own statements, rather than in a method or a lambda. */
    static boolean isInTopLevelCode() {
        return WALKER.walk(frames -> inCells(frames).findFirst())
                .filter(frame -> Wrappers.isTopLevel(frame.getMethodName()))
                .isPresent();
    }

    private static Stream<StackWalker.StackFrame> inCells(Stream<StackWalker.StackFrame> frames) {
        return frames.filter(frame -> frame.getClassName().startsWith("REPL.$JShell$") && frame.getLineNumber() >= 0);
    }

    private static boolean mayBeBridge(StackTraceElement frame, StackTraceElement called) {
        return !Wrappers.isWrapper(frame.getClassName())
                && frame.getClassName().equals(called.getClassName())
                && frame.getMethodName().equals(called.getMethodName());
    }

    private @Nullable CallSite unpack(long packed) {
        List<Location> lines = new ArrayList<>();
        for (int depth = 0; depth < CellThread.MAX_SITES; depth++) {
            int number = (int) (packed >>> (depth * CellThread.SITE_BITS)) & MAX_SITE;
            Site site = number < sites.length ? sites[number] : null;
            Location location = site == null ? null : site.version.lines.get(site.line);
            if (location == null) {
                break;
            }
            lines.add(location);
        }
        return CallSite.of(lines);
    }

    private Map<Integer, Location> lines(List<Snippet> snippets, SourceCodeAnalysis.SnippetWrapper wrapper) {
        Map<Integer, Location> lines = new HashMap<>();
        Map<Location, Location> distinct = new HashMap<>();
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
                lines.put(
                        number,
                        distinct.computeIfAbsent(
                                requireNonNull(origins.get(snippet)).locate(position), same -> same));
            }
            start += line.length() + 1;
            number++;
        }
        return Map.copyOf(lines);
    }

    private static int agreement(Snippet snippet, int position, String code) {
        int length = 0;
        while (length < code.length() && snippet.source().regionMatches(position + length, code, length, 1)) {
            length++;
        }
        return length;
    }
}
