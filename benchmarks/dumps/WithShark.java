import java.io.File;
import java.util.Iterator;
import shark.CloseableHeapGraph;
import shark.HeapObject;
import shark.HprofHeapGraph;
import shark.HprofIndex;

/** Has Shark index a dump and read each object's references once, which any search for holders has to do at least. */
public class WithShark {
    public static void main(String[] arguments) throws Exception {
        long references = 0;
        try (CloseableHeapGraph graph = HprofHeapGraph.Companion.openHeapGraph(
                new File(arguments[0]), null, HprofIndex.Companion.defaultIndexedGcRootTags())) {
            for (Iterator<HeapObject> objects = graph.getObjects().iterator(); objects.hasNext(); ) {
                switch (objects.next()) {
                    case HeapObject.HeapInstance instance -> {
                        for (var fields = instance.readFields().iterator(); fields.hasNext(); ) {
                            references += fields.next().getValue().isNonNullReference() ? 1 : 0;
                        }
                    }
                    case HeapObject.HeapObjectArray array -> references += array.readRecord().getElementIds().length;
                    default -> {}
                }
            }
        }
        System.out.println(references);
    }
}
