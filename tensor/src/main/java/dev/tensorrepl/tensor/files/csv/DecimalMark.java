package dev.tensorrepl.tensor.files.csv;

import dev.tensorrepl.tensor.files.io.FileException;
import dev.tensorrepl.tensor.files.io.FileException.Hint;
import java.util.BitSet;
import org.jspecify.annotations.Nullable;

/** A file's decimal mark: what the first clear cell has, or else a comma between semicolons and a point elsewhere. */
final class DecimalMark {
    private final char usual;
    private @Nullable Character known;
    private String proof = "the option says";

    /** The first cell that has the unusual mark and is a number either way, as 1,234 is. */
    private @Nullable String doubtful;

    DecimalMark(@Nullable Character given, boolean semicolons) {
        known = given;
        usual = semicolons ? ',' : '.';
    }

    void see(CsvRow row, BitSet columns) {
        for (int column = 0; known == null && column < row.size(); column++) {
            String cell = row.cells().get(column);
            if ((columns.isEmpty() || columns.get(column)) && (cell.contains(".") || cell.contains(","))) {
                boolean point = CsvCells.inJavaSyntax(cell, '.') != null;
                if (point != (CsvCells.inJavaSyntax(cell, ',') != null)) {
                    known = point ? '.' : ',';
                    proof = "is in " + row.cite(column);
                } else if (point && doubtful == null && cell.indexOf(usual) < 0) {
                    doubtful = row.cite(column);
                }
            }
        }
    }

    char decide() {
        if (known == null && doubtful != null) {
            throw new FileException(
                    doubtful + " may have a decimal mark or a thousands mark",
                    new Hint("if the decimal mark is a point", "decimal=."),
                    new Hint("if the decimal mark is a comma", "decimal=,"));
        }
        return known == null ? usual : known;
    }

    FileException contradictedBy(String cell) {
        return new FileException(cell + " does not have the decimal mark '" + decide() + "' that " + proof
                + "; use one mark throughout");
    }
}
