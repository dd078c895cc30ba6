package dev.tensorrepl.tensor.files;

import java.util.List;
import java.util.stream.IntStream;

/**
 * What stands above the numbers: titles, details of an export, names and units. A row is passed over only if it
 * cannot be a row of the table with a mistake in it.
 *
 * @param firstLine where the numbers start
 * @param namedColumns how many columns the rows of text reach over, even if no number stands in them
 */
record CsvHeading(long firstLine, int namedColumns) {
    static CsvHeading of(CsvSample sample) {
        List<CsvRow> rows = sample.rows;
        boolean searching = sample.source.options().skip().isEmpty();
        int first = searching ? firstOfNumbers(rows) : 0;
        if (first == rows.size()) {
            throw noNumbers(sample);
        }
        List<CsvRow> heading = rows.subList(0, first);
        CsvRow numbers = rows.get(first);
        if (searching) {
            requireNoData(heading, numbers);
            requireNoHeader(numbers);
        }
        boolean adjoins = first > 0 && heading.getLast().line() == numbers.line() - 1;
        requireUnsplitNumbers(sample.source, adjoins ? heading.getLast().size() : 0, rows.subList(first, rows.size()));
        int named = heading.stream()
                .filter(row -> row.size() == numbers.size())
                .mapToInt(CsvRow::filled)
                .max()
                .orElse(0);
        return new CsvHeading(numbers.line(), named);
    }

    /** A row with nothing in the chosen columns is a title if text follows it, and a row of NaN otherwise. */
    private static int firstOfNumbers(List<CsvRow> rows) {
        int first = 0;
        for (int at = 0; at < rows.size(); at++) {
            CsvRow row = rows.get(at);
            if (CsvText.hasWords(row) || (row.size() == 0 && first == at)) {
                first = at + 1;
            } else if (row.filled() > 0 && !isNumberAsTitle(rows, at)) {
                break;
            }
        }
        return first;
    }

    /** Such as a year, alone above the names of several columns. */
    private static boolean isNumberAsTitle(List<CsvRow> rows, int at) {
        return rows.get(at).size() == 1
                && at + 2 < rows.size()
                && rows.get(at + 1).size() > 1
                && !CsvText.hasValue(rows.get(at + 1))
                && rows.get(at + 2).size() == rows.get(at + 1).size();
    }

    /** Numbers among text are a detail such as {@code Rows,4} only if a row of names follows, or if they stand apart. */
    private static void requireNoData(List<CsvRow> heading, CsvRow numbers) {
        int suspect = heading.size();
        while (suspect > 0 && CsvText.hasValue(heading.get(suspect - 1))) {
            suspect--;
        }
        for (CsvRow row : heading.subList(suspect, heading.size())) {
            boolean standsApart = row.size() == 1 || heading.getLast().line() < numbers.line() - 1;
            if (row.size() == numbers.size() || !standsApart) {
                throw dataOrHeader(row, numbers.line() - 1);
            }
        }
        // In a single column, a name and a bad cell differ from a title and a name only in that a title has spaces.
        if (numbers.size() == 1 && heading.size() > 1) {
            CsvRow upper = heading.get(heading.size() - 2);
            if (upper.line() == numbers.line() - 2
                    && upper.size() == 1
                    && heading.getLast().size() == 1
                    && upper.cells().getFirst().matches("[^ =:]+")) {
                throw dataOrHeader(heading.getLast(), numbers.line() - 1);
            }
        }
    }

    private static void requireNoHeader(CsvRow numbers) {
        if (!CsvText.hasValue(numbers) && !numbers.cells().stream().allMatch(CsvNumbers::isNumber)) {
            throw dataOrHeader(numbers, numbers.line());
        }
        boolean countsFromZero = IntStream.range(0, numbers.size())
                .allMatch(i -> numbers.cells().get(i).equals(i == 0 ? "" : Integer.toString(i - 1)));
        if (countsFromZero && numbers.size() > 2 && numbers.line() == 1) {
            throw new Refusal(numbers.place(0) + " is empty and the others count from 0, as in a header from pandas;"
                    + " if it is one, use " + CsvOptions.usage("skip=1") + ", or else \"skip=0\"");
        }
    }

    private static Refusal dataOrHeader(CsvRow row, long headingLines) {
        return new Refusal(CsvText.firstNonNumber(row).getMessage() + ". If the row is a header, use "
                + CsvOptions.usage("skip=" + headingLines));
    }

    /** The separator could be inside the numbers: {@code 1,5} under one name, or {@code 1 234}. */
    private static void requireUnsplitNumbers(CsvRows source, int names, List<CsvRow> table) {
        CsvRow split = table.stream().filter(row -> row.size() > 1).findFirst().orElse(null);
        if (split == null
                || source.options().separator() != null
                || !split.chosen().isEmpty()) {
            return;
        }
        String separator = String.valueOf(source.separator());
        boolean comma = source.separator() == ',';
        boolean suggestsOneColumn =
                names == 1 || Formats.extension(source.file()).equals("tsv");
        if ((source.separator() == ' ' || (comma && suggestsOneColumn))
                && table.stream().allMatch(row -> row.isOneNumber(source.separator()))) {
            throw new Refusal(split.place(0) + ": " + Refusal.quote(String.join(separator, split.cells()))
                    + " may be one number or several; use " + CsvOptions.usage("separator=;")
                    + " for one, or \"separator=" + (comma ? "," : "space") + "\" for several");
        } else if (comma
                && names > 1
                && names < split.filled()
                && split.cells().stream().allMatch(CsvNumbers::isWhole)) {
            throw split.refuse(
                    names,
                    "has no name above it, so commas may have split the numbers; put those in quotes, or else use "
                            + CsvOptions.usage("separator=,"));
        }
    }

    private static Refusal noNumbers(CsvSample sample) {
        List<CsvRow> rows = sample.rows.stream().filter(CsvText::hasWords).toList();
        // Where every row has text in it, the first that also has a number shows the cause best.
        for (CsvRow row : rows) {
            if (CsvText.hasValue(row) && row.size() == rows.getLast().size()) {
                return CsvText.firstNonNumber(row);
            }
        }
        if (sample.failure != null) {
            return sample.failure;
        } else if (rows.size() > 1) {
            return CsvText.firstNonNumber(rows.get(1));
        } else if (rows.isEmpty()) {
            return new Refusal("it has no rows of numbers; check that the export finished, and any options");
        }
        return new Refusal("it has no rows of numbers, only " + rows.getFirst().cite(0) + "; export it with its data");
    }
}
