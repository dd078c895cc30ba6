package dev.tensorrepl.tensor.files.csv;

import static java.util.Comparator.comparing;
import static java.util.Comparator.comparingInt;
import static java.util.Objects.requireNonNullElse;

import dev.tensorrepl.tensor.files.io.FileException;
import dev.tensorrepl.tensor.files.io.LoadMonitor;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The first rows of a file, split at its separator. Titles stand above a table, so its lowest row tells which that is. */
final class CsvSample {
    private static final int MAX_ROWS = 200;
    private static final int ENOUGH_CELLS = 10_000;
    private static final List<Character> SEPARATORS = List.of('\t', ';', '|', ',', ' ');

    final CsvRows source;
    final List<CsvRow> rows = new ArrayList<>();

    /** The lowest row from which this separator splits a number. */
    CsvRow probe = new CsvRow(0, List.of(""), false);

    /** What ended the sample early. */
    @Nullable
    FileException failure;

    private int cells;
    private int evenRows;

    private CsvSample(CsvRows source, long lastLine) throws IOException {
        this.source = source;
        try {
            source.read(row -> row.line() <= lastLine && add(row));
        } catch (FileException refusal) {
            failure = refusal;
        }
    }

    static CsvSample of(Path file, CsvOptions options, LoadMonitor monitor) throws IOException {
        CsvSample usual = new CsvSample(
                new CsvRows(file, requireNonNullElse(options.separator, ','), options, monitor), Long.MAX_VALUE);
        String first = usual.rows.isEmpty() ? "" : usual.rows.getFirst().joined(',');
        if (options.separator != null) {
            return usual;
        } else if (first.matches("sep=[,;|:].*")) {
            return of(file, options.with("separator=" + first.charAt("sep=".length())), monitor);
        }
        long lastLine = usual.failure == null && !usual.rows.isEmpty()
                ? usual.rows.getLast().line()
                : MAX_ROWS;
        List<CsvSample> splits = new ArrayList<>();
        for (char separator : SEPARATORS) {
            splits.add(
                    separator == ',' ? usual : new CsvSample(new CsvRows(file, separator, options, monitor), lastLine));
        }
        CsvSample best = choose(splits).orElse(usual);
        boolean oneColumn =
                Objects.equals(options.decimal, best.source.separator()) && CsvCells.isNumber(best.probe.joined(','));
        return oneColumn ? of(file, options.with("separator=;"), monitor) : best;
    }

    /** The first that splits the lowest row and most of those above it alike. One that splits still more leaves doubt. */
    private static Optional<CsvSample> choose(List<CsvSample> all) {
        long lowest = all.stream().mapToLong(split -> split.probe.line()).max().orElse(0);
        List<CsvSample> splits = all.stream()
                .filter(split -> lowest > 0 && split.probe.line() == lowest)
                .toList();
        return splits.stream().max(comparingInt(split -> split.evenRows)).map(longest -> {
            CsvSample best = splits.stream()
                    .filter(split -> 2 * split.evenRows >= longest.evenRows || split.isAllNumbers())
                    .max(comparing(CsvSample::isPlausible))
                    .orElseThrow();
            if (best.evenRows < longest.evenRows && !(best.isAllNumbers() && best.isOnlyASeparator())) {
                throw new FileException(
                        "row " + lowest + " can be split in two ways",
                        CsvHints.separator(longest.source.separator()),
                        CsvHints.separator(best.source.separator()));
            }
            return best;
        });
    }

    private boolean isAllNumbers() {
        return probe.all(CsvCells::isNumber);
    }

    /** Commas and spaces are also parts of numbers and dates, and a tab beside a lone cell may be padding. */
    private boolean isOnlyASeparator() {
        return source.separator() == '\t'
                ? probe.count(cell -> !cell.isEmpty()) > 1
                : ";|".indexOf(source.separator()) >= 0;
    }

    private boolean isPlausible() {
        return isOnlyASeparator()
                || (source.separator() != '\t'
                        && !probe.only(source.options().columns).any(CsvCells::isWord));
    }

    private boolean add(CsvRow row) {
        rows.add(row);
        cells += row.size();
        int even = (int) rows.reversed().stream()
                .takeWhile(above -> above.size() == row.size())
                .count();
        // Spaces separate only where nothing else is left over, so that a date stays whole. A label may have anything.
        boolean leftOver = source.separator() == ' '
                && row.cells().stream()
                        .skip(even > 1 && !row.cells().getFirst().matches(".*[;|,]") ? 1 : 0)
                        .anyMatch(cell -> CsvCells.isWord(cell) && cell.matches("[^ ]*[\t;|,][^ ]*"));
        if (row.size() > 1 && row.any(CsvCells::isWritten) && !leftOver) {
            probe = row;
            evenRows = even;
        }
        return rows.size() < MAX_ROWS && (cells < ENOUGH_CELLS || rows.size() < 3);
    }
}
