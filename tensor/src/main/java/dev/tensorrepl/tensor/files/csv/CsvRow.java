package dev.tensorrepl.tensor.files.csv;

import dev.tensorrepl.tensor.files.io.FileException;
import java.util.BitSet;
import java.util.List;
import java.util.function.Predicate;

/**
 * A row of a table, with the space around each cell removed.
 *
 * @param line where it starts in the file, from 1
 * @param hashed whether it starts as {@code #ff0000} does, and so may be a comment
 */
record CsvRow(long line, List<String> cells, boolean hashed) {
    /** Returns the row with only these columns. An empty set stands for all. */
    CsvRow only(BitSet columns) {
        List<String> chosen =
                columns.get(0, size()).stream().mapToObj(cells::get).toList();
        return columns.isEmpty() ? this : new CsvRow(line, chosen, hashed);
    }

    int size() {
        return cells.size();
    }

    long count(Predicate<String> kind) {
        return cells.stream().filter(kind).count();
    }

    boolean any(Predicate<String> kind) {
        return cells.stream().anyMatch(kind);
    }

    boolean all(Predicate<String> kind) {
        return cells.stream().allMatch(kind);
    }

    /** The number of cells up to the last of a kind. */
    int reach(Predicate<String> kind) {
        int count = size();
        while (count > 0 && !kind.test(cells.get(count - 1))) {
            count--;
        }
        return count;
    }

    int filled() {
        return reach(cell -> !cell.isEmpty());
    }

    /** Words such as {@code true} and {@code nan} do not count: they serve as names. */
    boolean looksLikeData() {
        return any(cell -> CsvCells.isNumber(cell) && cell.chars().anyMatch(Character::isDigit))
                || (filled() > 0 && all(cell -> cell.isEmpty() || CsvCells.isNearlyANumber(cell)));
    }

    String joined(char separator) {
        return String.join(String.valueOf(separator), cells);
    }

    /** Returns text such as {@code row 3, column 2: "abc"}, counted as a spreadsheet does. */
    String cite(int column) {
        return "row " + line + ", column " + (column + 1)
                + (column < size() ? ": " + FileException.quote(cells.get(column)) : "");
    }
}
