package dev.tensorrepl.memory.gc;

import java.util.List;
import java.util.Optional;
import java.util.ServiceLoader;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Names what keeps buffers alive, which takes a library that can search the heap. */
public abstract class HolderNames {
    private static volatile @Nullable HolderNames installed;

    protected HolderNames() {}

    /** Lets a REPL supply the names, since it knows better ones than a library would. */
    public static void install(HolderNames names) {
        installed = names;
    }

    /** The installed one, or else one that the class path provides. */
    public static Optional<HolderNames> find() {
        return Optional.ofNullable(installed)
                .or(() -> ServiceLoader.load(HolderNames.class).findFirst());
    }

    /**
     * The paths that lead to some buffers, which are given by their serial numbers.
     *
     * @param code a lambda whose captured objects are roots too
     */
    public abstract List<String> pathsTo(Set<Long> serials, Object code);
}
