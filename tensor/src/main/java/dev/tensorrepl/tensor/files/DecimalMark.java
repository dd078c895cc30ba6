package dev.tensorrepl.tensor.files;

import org.jspecify.annotations.Nullable;

/** Checks that cells are numbers, and learns from them whether a file's decimal mark is a point or a comma. */
final class DecimalMark {
    private final char separator;
    private @Nullable Character known;
    private String proof = "the option says";

    // The first cells that are a number either way, such as 1.234 and 1,234.
    private @Nullable String doubtfulPoint;
    private @Nullable String doubtfulComma;

    DecimalMark(@Nullable Character given, char separator) {
        this.known = given;
        this.separator = separator;
    }

    void see(CsvRow row, int column) {
        String cell = row.cells().get(column);
        if (known != null) {
            if (CsvNumbers.inJavaSyntax(cell, known) == null) {
                throw CsvNumbers.isNumber(cell)
                        ? row.refuse(
                                column,
                                "does not have the decimal mark '" + known + "' that " + proof
                                        + "; use one mark throughout")
                        : CsvText.notANumber(row, column);
            }
            return;
        }
        String withPoint = CsvNumbers.inJavaSyntax(cell, '.');
        String withComma = CsvNumbers.inJavaSyntax(cell, ',');
        if (withPoint == null && withComma == null) {
            throw CsvText.notANumber(row, column);
        } else if (withPoint == null || withComma == null) {
            known = withPoint == null ? ',' : '.';
            proof = "is in " + row.cite(column);
        } else if (doubtfulPoint == null && cell.contains(".")) {
            doubtfulPoint = row.cite(column);
        } else if (doubtfulComma == null && cell.contains(",")) {
            doubtfulComma = row.cite(column);
        }
    }

    /** Where no cell has settled it, semicolons go with a decimal comma, and other separators with a point. */
    char decide() {
        if (known != null) {
            return known;
        }
        boolean comma = separator == ';';
        String doubtful = comma ? doubtfulPoint : doubtfulComma;
        if (doubtful != null) {
            throw new Refusal(doubtful + " may have a decimal mark or a thousands mark; name the decimal mark, with "
                    + CsvOptions.usage("decimal=.") + " or \"decimal=,\"");
        }
        return comma ? ',' : '.';
    }
}
