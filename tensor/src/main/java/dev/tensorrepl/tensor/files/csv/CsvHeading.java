package dev.tensorrepl.tensor.files.csv;

import dev.tensorrepl.tensor.files.io.FileException;
import dev.tensorrepl.tensor.files.io.FileException.Hint;
import dev.tensorrepl.tensor.files.io.FileFacts;
import java.util.BitSet;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.IntStream;

/** Finds where the numbers start, below titles, names and units. A row that may be data is never passed over. */
final class CsvHeading {
    private final CsvSample sample;
    private final BitSet columns;
    private final boolean numberedRows;
    private final long firstPlainLine;
    private final List<CsvRow> heading;
    final CsvRow first;

    CsvHeading(CsvSample sample) {
        CsvOptions options = sample.source.options();
        this.sample = sample;
        columns = options.columns;
        numberedRows = sample.rows.stream()
                .anyMatch(row -> !row.hashed() && row.size() == sample.probe.size() && isNumbered(row));
        Optional<CsvRow> plain =
                sample.rows.stream().filter(row -> !row.hashed()).findFirst();
        firstPlainLine = plain.map(CsvRow::line).orElse(0L);
        List<CsvRow> rows = sample.rows.stream().filter(row -> !isComment(row)).toList();
        heading = rows.subList(0, options.skip == null ? length(rows) : 0);
        if (heading.size() == rows.size()) {
            throw noNumbers(rows);
        }
        first = rows.get(heading.size());
        if (options.skip == null) {
            requireNoData();
        }
        if (options.separator == null && columns.isEmpty()) {
            requireUnsplitNumbers(rows.subList(heading.size(), rows.size()));
        }
        if (options.skip == null && namedColumns() < first.filled() && rows.size() > heading.size() + 1) {
            requireNoColumnNumbers(rows.subList(heading.size() + 1, rows.size()));
        }
    }

    boolean isData(CsvRow row) {
        return row.line() >= first.line() && !isComment(row);
    }

    /** How many columns have a name, even if no number stands in them. */
    int namedColumns() {
        return heading.stream()
                .filter(row -> row.size() == first.size())
                .mapToInt(CsvRow::filled)
                .max()
                .orElse(0);
    }

    /** {@code #ff0000} is a label, but {@code #12} among other rows' numbers or dates is a row that was taken out. */
    private boolean isComment(CsvRow row) {
        boolean title = row.size() != sample.probe.size() && row.line() < firstPlainLine;
        return row.hashed() && (title || row.only(columns).all(CsvCells::isWord) || (numberedRows && isNumbered(row)));
    }

    private static boolean isNumbered(CsvRow row) {
        return CsvCells.isNearlyANumber(row.cells().getFirst());
    }

    /** Counts the heading's rows. It ends at the last row with words above the first that is surely data; a year above the names is not. */
    private int length(List<CsvRow> rows) {
        int length = 0;
        for (int at = 0; at < rows.size(); at++) {
            CsvRow row = rows.get(at);
            CsvRow read = row.only(columns);
            boolean named = length > 0 && rows.get(length - 1).size() == row.size();
            boolean narrow = row.size() < sample.probe.size();
            if (read.any(CsvCells::isWord)
                    || (length == at && read.size() < columns.cardinality() && row.any(CsvCells::isWord))) {
                length = at + 1;
            } else if (read.filled() > 0
                    && !narrow
                    && (!row.hashed() || (named && row.size() == sample.probe.size()))) {
                break;
            }
        }
        return length;
    }

    private void requireNoData() {
        int width = first.only(columns).size();
        for (int at = heading.size() - 1; at >= 0; at--) {
            CsvRow read = heading.get(at).only(columns);
            // In one column, a name and a bad cell differ from a title and a name only in that a title has spaces.
            boolean underAName = width == 1
                    && at > 0
                    && heading.get(at - 1).line() == first.line() - 2
                    && heading.get(at - 1).only(columns).joined(' ').matches("[^ =:]+");
            boolean apart = read.size() == 1 || heading.getLast().line() < first.line() - 1;
            if (!read.looksLikeData() && !underAName) {
                break;
            } else if (read.size() == width || !apart) {
                throw CsvHints.notANumber(sample, heading.get(at), first.line() - 1);
            }
        }
    }

    /** pandas numbers columns that have no names, and writes 1.0 for a float. Above whole numbers, so may {@code save}. */
    private void requireNoColumnNumbers(List<CsvRow> below) {
        List<String> names = first.cells().stream().filter(CsvCells::isWritten).toList();
        if (names.isEmpty()
                || IntStream.range(0, names.size()).anyMatch(i -> !names.get(i).equals("" + i))) {
            return;
        }
        boolean indexed = first.cells().getFirst().isEmpty() && names.size() == first.size() - 1;
        Predicate<CsvRow> whole = row -> row.only(columns).all(CsvCells::isWhole);
        String fault = "row " + first.line() + (indexed ? ", column 1 is empty and the others count" : " counts")
                + " from 0, as in a header from pandas";
        if (indexed
                || (names.size() == 1
                        ? below.stream().noneMatch(whole)
                        : !below.stream().allMatch(whole))) {
            Hint data = new Hint("if it is data", "skip=" + (first.line() - 1));
            throw new FileException(fault, CsvHints.heading(first.line()), data);
        }
        sample.source
                .monitor()
                .note(fault + ", and is read as data. To leave it out, add \"skip=" + first.line() + '"');
    }

    /** The separator could be inside the numbers: {@code 1,5} under one name, or {@code 1 234}. */
    private void requireUnsplitNumbers(List<CsvRow> table) {
        CsvRow split = table.stream().filter(row -> row.size() > 1).findFirst().orElse(first);
        int names = heading.isEmpty() || heading.getLast().line() < first.line() - 1
                ? 0
                : heading.getLast().size();
        char separator = sample.source.separator();
        boolean oneColumn =
                names == 1 || FileFacts.extension(sample.source.file()).equals("tsv");
        if ((separator == ' ' || (separator == ',' && oneColumn))
                && split.size() > 1
                && table.stream().allMatch(row -> CsvCells.isNumber(row.joined(separator)))) {
            String cell = "row " + split.line() + ", column 1: " + FileException.quote(split.joined(separator));
            throw new FileException(
                    cell + " may be one number or several", CsvHints.ONE_COLUMN, CsvHints.separator(separator));
        } else if (separator == ',' && names > 1 && names < split.filled() && split.all(CsvCells::isWhole)) {
            String fault = " has no name above it, so commas may have split the numbers; put those in quotes";
            throw new FileException(split.cite(names) + fault, CsvHints.separator(','));
        }
    }

    /** Where every row has words, one that also has a number shows the cause best. */
    private FileException noNumbers(List<CsvRow> rows) {
        Optional<CsvRow> data = rows.stream()
                .filter(row -> row.size() == sample.probe.size() && row.looksLikeData())
                .findFirst();
        if (data.isEmpty() && sample.failure != null) {
            return sample.failure;
        } else if (data.isPresent() || rows.size() > 1) {
            return CsvHints.notANumber(sample, data.orElseGet(() -> rows.get(1)), 0);
        }
        String only = rows.isEmpty() ? "" : ", only " + rows.getFirst().cite(0);
        int width = rows.isEmpty() ? 2 : Math.max(2, rows.getFirst().size());
        return new FileException(
                "it has no rows of numbers" + only + "; check that the export finished, and any options",
                CsvHints.separator(' '),
                new Hint("if # starts its labels", "columns=2-" + width));
    }
}
