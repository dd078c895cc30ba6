package dev.tensorrepl.holders;

import static java.util.Objects.requireNonNullElse;

import dev.tensorrepl.holders.dump.DumpedHeap;
import dev.tensorrepl.holders.dump.Progress;
import dev.tensorrepl.holders.heap.HeapClass;
import dev.tensorrepl.holders.jdk.JdkLayout;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;

/** The program that wrote a dump, of which nothing is known but what the dump shows. */
public final class DumpedProgram implements HeapModel {
    private final Set<HeapClass> own = new HashSet<>();
    private final Set<String> ownNames = new HashSet<>();
    private final Progress progress;

    /** Its own classes are those from a folder or from the first jar on its class path. The others are of libraries. */
    DumpedProgram(DumpedHeap heap, JdkLayout jdk, Progress progress) {
        this.progress = progress;
        String first = requireNonNullElse(jdk.systemProperty("java.class.path"), "")
                .replaceFirst("(?s)(?<=\\.jar)[:;].*", "")
                .replaceFirst(".*[/\\\\:;]", "");
        Map<Integer, Boolean> byDomain = new HashMap<>();
        for (HeapClass type : heap.classes()) {
            if (!type.isJdk
                    && byDomain.computeIfAbsent(
                            heap.protectionDomainOf(type), domain -> isOwn(jdk.locationOf(domain), first))) {
                own.add(type);
                ownNames.add(type.name);
            }
        }
    }

    /** Returns the names of the classes that are not of the JDK or a library. */
    public Set<String> ownClasses() {
        return ownNames;
    }

    @Override
    public CodeOwner ownerOf(HeapClass type) {
        return CodeOwner.USER;
    }

    @Override
    public String nameOf(String className) {
        return className.substring(className.lastIndexOf('.') + 1);
    }

    @Override
    public boolean isEditable(HeapClass type) {
        return own.contains(type);
    }

    @Override
    public boolean isOtherJvm() {
        return true;
    }

    @Override
    public String locate(StackTraceElement frame) {
        return nameOf(frame.getClassName()) + "." + frame.getMethodName()
                + (frame.getLineNumber() > 0 ? "(" + frame.getFileName() + ":" + frame.getLineNumber() + ")" : "");
    }

    @Override
    public void checkInterrupt() {
        progress.report("Finding the holders", 0, -1);
    }

    private static boolean isOwn(String location, String firstJar) {
        return !location.isEmpty()
                && !location.startsWith("jrt:")
                && (!location.matches("(?s).*\\.jar(!/)?") || location.endsWith("/" + firstJar));
    }
}
