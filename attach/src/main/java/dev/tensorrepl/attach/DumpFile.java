package dev.tensorrepl.attach;

import dev.tensorrepl.holders.dump.DumpedHeap;
import dev.tensorrepl.holders.dump.HprofFile;
import dev.tensorrepl.holders.dump.Progress;
import dev.tensorrepl.report.JvmReport;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Reports on a heap dump in a file. */
public final class DumpFile {
    private DumpFile() {}

    /** Returns whether a file is meant as a heap dump: it begins as one, or is named as one. */
    public static boolean isOne(Path path) {
        try {
            return HprofFile.isOne(path) || path.toString().matches("(?is).*\\.(hprof|phd)(\\.gz)?");
        } catch (IOException unreadable) {
            return false;
        }
    }

    /** Explains the last dump in a file. If there are several, it also says what grew since the first. */
    public static JvmReport read(Path path, Question question, Progress progress) throws IOException {
        String name = String.valueOf(path.getFileName());
        return DumpSurvey.guarded(() -> {
            try (HprofFile file = HprofFile.open(path, progress)) {
                Optional<Rises> first = file.count() > 1 && question.path().isEmpty()
                        ? Optional.of(new Rises(read(file, 0, name, Question.SIZES, progress)))
                        : Optional.empty();
                JvmReport last = read(
                        file, file.count() - 1, name, first.isPresent() ? Question.EVERYTHING : question, progress);
                if (file.count() > 1) {
                    last = last.withNote("The file has " + file.count() + " dumps, and this is the last.");
                }
                if (file.endsInPart()) {
                    last = last.withNote("A later dump in the file is cut short, and is left out.");
                }
                return first.isEmpty() ? last : first.get().addTo(last, "since the file's first dump", List.of());
            }
        });
    }

    private static JvmReport read(HprofFile file, int number, String name, Question question, Progress progress)
            throws IOException {
        return new DumpSurvey(
                        DumpedHeap.of(file, number, Map.of(), null, progress), question, (_, size) -> size, progress)
                .report(name);
    }
}
