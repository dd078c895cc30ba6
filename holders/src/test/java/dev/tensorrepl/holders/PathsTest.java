package dev.tensorrepl.holders;

import static dev.tensorrepl.holders.heap.Heap.NULL;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tensorrepl.holders.heap.HandBuiltHeap;
import java.util.List;
import org.junit.jupiter.api.Test;

class PathsTest {
    private final Program program = new Program();
    private final HandBuiltHeap heap = program.heap;
    private final int photo = program.photo(1);

    @Test
    void aPathNamesFieldsElementsAndKeysAndNotTheJdksOwnFields() {
        int covers = heap.map(heap.string("back"), photo, heap.string("front"), program.photo(2));
        program.variable("albums", heap.list(NULL, heap.object("Album", "covers", covers)));
        assertThat(paths()).containsExactly("albums[1].covers[\"back\"]");
    }

    @Test
    void keysAreWrittenFromTheirFields() {
        int seven = heap.object("java.lang.Long", "value", 7L);
        program.variable("byNumber", heap.map(seven, photo));
        program.variable(
                "byRecord", heap.map(heap.object("Cell extends java.lang.Record", "row", 3L, "n", seven), photo));
        program.variable("byObject", heap.map(heap.object("com.example.Outer$Key"), photo));
        program.variable("byText", heap.map(heap.string("\033" + "x".repeat(50)), photo));
        program.variable("asKey", heap.map(photo, seven));
        assertThat(paths())
                .containsExactly(
                        "byNumber[7]",
                        "byRecord[Cell(3, 7)]",
                        "byObject[<Key>]",
                        "byText[\"\\u001b" + "x".repeat(28) + "...\"]",
                        "asKey.keySet()[*]");
    }

    @Test
    void aRingBufferIsIndexedFromItsHead() {
        int ring = heap.array(photo, NULL, program.photo(2), program.photo(3));
        program.variable("queue", heap.object("java.util.ArrayDeque", "elements", ring, "head", 2L));
        assertThat(paths()).containsExactly("queue[2]");
    }

    @Test
    void likePathsMergeAndALongChainIsCounted() {
        program.variable("copies", heap.array(photo, photo, photo, photo));
        int link = heap.object("Link", "next", NULL, "value", photo);
        for (int i = 0; i < 9; i++) {
            link = heap.object("Link", "next", link);
        }
        program.variable("chain", link);
        assertThat(paths()).containsExactly("copies[0..3]", "chain(.next 9 times).value");
    }

    @Test
    void staticFieldsLocalVariablesAndThreadLocalsAreHolders() {
        heap.setStatic("com.example.Cache", "last", photo);
        int local = heap.object("java.lang.ThreadLocal");
        program.variable("current", local);
        int entry = heap.object("java.lang.ThreadLocal$ThreadLocalMap$Entry", "referent", local, "value", photo);
        heap.thread("loader", "Loader", heap.array(NULL, entry), heap.object("Batch", "first", photo));
        assertThat(paths())
                .containsExactly(
                        "current.get() on another thread",
                        "com.example.Cache.last",
                        "thread \"loader\" -> Batch.first");
    }

    @Test
    void weakReferencesAndInfrastructureHoldNothing() {
        program.variable("weak", heap.object("java.lang.ref.WeakReference", "referent", photo));
        program.variable("soft", heap.object("java.lang.ref.SoftReference", "referent", photo));
        program.variable("engine", heap.object("framework.Engine", "kept", photo));
        assertThat(paths()).containsExactly("soft.get()");
    }

    @Test
    void anUnknownContainerCostsANameButNeverAHolder() {
        program.variable(
                "future", heap.object("java.util.NewKindOfBox", "inner", heap.object("Album", "cover", photo)));
        assertThat(paths()).containsExactly("future -> Album.cover");
    }

    @Test
    void aRenamedFieldOfACollectionGivesANoteAndNoWrongIndex() {
        program.variable(
                "queue", heap.object("java.util.ArrayDeque", "elements", heap.array(photo, NULL), "start", 1L));
        HolderSearch.Result search = program.search();
        assertThat(Program.paths(search, 1)).containsExactly("queue[*]");
        assertThat(search.caveats()).singleElement().asString().startsWith("This JDK's collections cannot be read");
    }

    private List<String> paths() {
        HolderSearch.Result search = program.search();
        List<String> paths = Program.paths(search, 1);
        assertThat(search.caveats()).isEmpty();
        return paths;
    }
}
