package dev.tensorrepl.tensor.files;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The first rows of a file, split at one separator. The split that gives the most numbers is the file's. */
final class CsvSample {
    private static final int MOST_ROWS = 200;
    private static final int ENOUGH_NUMBERS = 10_000;

    /** A comma or a space may be part of a number, so they lose a tie. */
    private static final String SEPARATORS = "\t;|, ";

    final CsvRows source;
    final List<CsvRow> rows = new ArrayList<>();

    /** What ended the sample early. */
    @Nullable
    Refusal failure;

    /** From a first line such as {@code sep=;}. */
    private @Nullable Character excelSeparator;

    private int numbers;
    private int splitNumbers;
    private int splitRowsOfNumbers;

    private CsvSample(CsvRows source) throws IOException {
        this.source = source;
        try {
            source.read(this::add);
        } catch (Refusal refusal) {
            failure = refusal;
        }
    }

    static CsvSample best(Path file, CsvOptions options, Meter meter) throws IOException {
        String separators = options.separator() == null ? SEPARATORS : String.valueOf(options.separator());
        Comparator<CsvSample> fit = Comparator.<CsvSample>comparingInt(sample -> sample.splitRowsOfNumbers)
                .thenComparingInt(sample -> sample.splitNumbers)
                .thenComparingInt(sample -> sample.numbers);
        CsvSample best = new CsvSample(new CsvRows(file, separators.charAt(0), options, meter));
        if (options.separator() == null && best.excelSeparator != null) {
            return best(file, options.withSeparator(best.excelSeparator), meter);
        }
        for (char separator : separators.substring(1).toCharArray()) {
            CsvSample other = new CsvSample(new CsvRows(file, separator, options, meter));
            // Commas that a stray quote kept from splitting must not pass for decimal commas.
            boolean blocked = separator == ',' && other.failure != null && !best.isSplit();
            boolean better = fit.compare(other, best) > 0 && (separator != ' ' || other.isSplit());
            best = blocked || better ? other : best;
        }
        boolean splitsAtTheDecimalMark = options.separator() == null
                && Objects.equals(options.decimal(), best.source.separator())
                && best.rows.stream().allMatch(row -> CsvText.hasWords(row) || row.isOneNumber(','));
        return splitsAtTheDecimalMark ? new CsvSample(new CsvRows(file, ';', options, meter)) : best;
    }

    /** Whether splitting made any difference to the numbers. If not, the separator tells nothing about the file. */
    boolean isSplit() {
        return splitNumbers > 0;
    }

    private boolean add(CsvRow row) {
        if (row.line() == 1 && row.cells().getFirst().matches("sep=[,;|:]")) {
            excelSeparator = row.cells().getFirst().charAt("sep=".length());
        }
        rows.add(row.only(source.options().columns()));
        int filled = (int) row.cells().stream().filter(cell -> !cell.isEmpty()).count();
        int found = (int) row.cells().stream()
                .filter(cell -> !cell.isEmpty() && CsvNumbers.isNumber(cell))
                .count();
        numbers += found;
        if (row.size() > 1 && found > 0) {
            splitNumbers += found;
            splitRowsOfNumbers += found == filled ? 1 : 0;
        }
        return rows.size() < MOST_ROWS && (numbers < ENOUGH_NUMBERS || rows.size() < 3);
    }
}
