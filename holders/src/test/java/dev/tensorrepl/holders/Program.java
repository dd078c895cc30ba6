package dev.tensorrepl.holders;

import dev.tensorrepl.holders.heap.HandBuiltHeap;
import dev.tensorrepl.holders.heap.Heap;
import dev.tensorrepl.holders.heap.HeapClass;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** A program on a heap that is built by hand. Its targets are photos, and the package {@code framework} runs it. */
final class Program implements HeapModel {
    final HandBuiltHeap heap = new HandBuiltHeap();

    private final Map<Root, Integer> variables = new LinkedHashMap<>();

    int photo(long id) {
        return heap.object("Photo", "id", id);
    }

    Root variable(String name, int value) {
        Root root = new Root(Root.Kind.VARIABLE, name);
        variables.put(root, value);
        return root;
    }

    HolderSearch.Result search() {
        return HolderSearch.run(heap, this, variables);
    }

    /** Returns the paths to a photo or a native block, as a report writes them. */
    static List<String> paths(HolderSearch.Result search, long target) {
        return PathMerger.merge(new PathFinder(search.graph())
                .holds().getOrDefault(target, List.of()).stream().map(Hold::path));
    }

    @Override
    public CodeOwner ownerOf(HeapClass type) {
        return type.name.startsWith("framework.") ? CodeOwner.INFRASTRUCTURE : CodeOwner.USER;
    }

    @Override
    public boolean mayBeTarget(HeapClass type) {
        return type.name.equals("Photo");
    }

    @Override
    public long targetId(Heap in, int object) {
        return in.number(object, "id").orElseThrow();
    }
}
