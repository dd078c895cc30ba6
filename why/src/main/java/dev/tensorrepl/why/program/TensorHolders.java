package dev.tensorrepl.why.program;

import dev.tensorrepl.memory.gc.HolderNames;
import dev.tensorrepl.report.diagnosis.Holders;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** What {@code assertNoLeaks} finds when this library is on the class path. */
public final class TensorHolders extends HolderNames {
    public TensorHolders() {}

    @Override
    public List<String> pathsTo(Set<Long> serials, Object code) {
        return JdkAccess.missingFlag()
                .map(flag -> List.of("something that " + flag + " would name"))
                .orElseGet(() -> Holders.pathsTo(serials, new ProgramHeap(Map.of(ProgramSurvey.BLOCK, code))));
    }
}
