package dev.tensorrepl.tensor.files;

import java.util.regex.Pattern;
import java.util.stream.IntStream;

/** Tells apart the cells that are not numbers, and says what to do about each kind. */
final class CsvText {
    /** Such as {@code #N/A} and {@code #DIV/0!}. Taken for a comment, it would lose its row unseen. */
    static final Pattern SPREADSHEET_ERROR = Pattern.compile("#(N/A|NV|N/D|NAME\\?|[A-Z/0]{3,}!)");

    private static final Pattern NO_VALUE = Pattern.compile("(?i:n/?a|null|none)|[-?]|" + SPREADSHEET_ERROR.pattern());

    /** Such as {@code 12%}, {@code $5}, {@code 2024-01-31} and {@code about 1.5 kg}. */
    private static final Pattern NEARLY_A_NUMBER =
            Pattern.compile("^[^\\p{L}\\p{Nd}]*+\\p{Nd}\\P{L}*+$|(?<![\\p{L}\\d])\\d++[.,]\\d");

    private CsvText() {}

    static boolean hasWords(CsvRow row) {
        return row.cells().stream()
                .anyMatch(cell ->
                        !CsvNumbers.isNumber(cell) && !NO_VALUE.matcher(cell).matches());
    }

    /** Whether a row looks like data. Words such as {@code true} and {@code NA} do not count: they serve as names. */
    static boolean hasValue(CsvRow row) {
        return row.cells().stream()
                        .anyMatch(cell ->
                                CsvNumbers.isNumber(cell) && cell.chars().anyMatch(Character::isDigit))
                || (row.filled() > 0
                        && row.cells().stream()
                                .allMatch(cell -> cell.isEmpty()
                                        || NEARLY_A_NUMBER.matcher(cell).find()));
    }

    static Refusal firstNonNumber(CsvRow row) {
        IntStream columns = IntStream.range(0, row.size());
        return notANumber(
                row,
                columns.filter(column -> !CsvNumbers.isNumber(row.cells().get(column)))
                        .findFirst()
                        .orElseThrow());
    }

    static Refusal notANumber(CsvRow row, int column) {
        String cell = row.cells().get(column);
        if (cell.contains("\0")) {
            return row.refuse(column, "is binary, or UTF-16 with no byte-order mark; save the table as UTF-8");
        } else if (NO_VALUE.matcher(cell).matches()) {
            return row.refuse(column, "is not a number; to read it as NaN, use " + CsvOptions.usage("missing=" + cell));
        }
        String others = row.size() > 1
                ? ", or choose other columns, as in "
                        + CsvOptions.usage("columns=" + (column == 0 ? "2-" + row.size() : "1-" + column))
                        + ", with skip=1 if the header has numbers in it"
                : "";
        return row.refuse(column, "is not a number; correct it, or remove the row" + others);
    }
}
