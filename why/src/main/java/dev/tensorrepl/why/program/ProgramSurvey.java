package dev.tensorrepl.why.program;

import static dev.tensorrepl.report.diagnosis.ProcessDiagnosis.NO_TENSORS;

import dev.tensorrepl.holders.HolderSearch;
import dev.tensorrepl.holders.LiveSearch;
import dev.tensorrepl.holders.ThreadPause;
import dev.tensorrepl.memory.gc.Cleaners;
import dev.tensorrepl.memory.gc.FullCollection;
import dev.tensorrepl.memory.host.CHeap;
import dev.tensorrepl.report.Analysis;
import dev.tensorrepl.report.diagnosis.Diagnosis;
import dev.tensorrepl.report.diagnosis.Diagnosis.Scope;
import dev.tensorrepl.report.diagnosis.Holders;
import dev.tensorrepl.report.process.Baseline;
import dev.tensorrepl.report.process.Reclaimed;
import dev.tensorrepl.report.process.Survey;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Makes a report on the running program. */
public final class ProgramSurvey {
    /** The name of the root that a block of code under test is. */
    public static final String BLOCK = "the block";

    private ProgramSurvey() {}

    /** Collects garbage first. One runs at a time, or each would find the other's work. */
    public static synchronized Analysis run(Map<String, ?> roots, Scope scope) {
        ProgramHeap heap = new ProgramHeap(roots);
        long inUse = CHeap.inUse();
        Cleaners.after(FullCollection::run);
        Reclaimed reclaimed = Reclaimed.since(inUse);
        Survey survey = new Survey(
                new Survey.Program(Baseline.unknown(), NO_TENSORS, 0, 0, List.of("the calling thread")),
                null,
                false,
                extent -> LiveSearch.run(
                        heap, new ThreadPause(heap), Set.of(), Set::of, HolderSearch.Effort.QUICK, extent));
        Holders holders =
                new Holders(survey.search(), FullCollection.warning().stream().toList());
        return new Analysis(
                List.of(Diagnosis.of(NO_TENSORS, holders, scope)), reclaimed.addTo(survey.report(holders, scope)));
    }
}
