package dev.tensorrepl.tensor.files;

import java.util.BitSet;
import java.util.List;
import java.util.stream.IntStream;

/**
 * A row of a table, with the space around each cell removed.
 *
 * @param line where it starts in the file, from 1
 * @param chosen the file's columns that the cells come from; empty for all
 */
record CsvRow(long line, List<String> cells, BitSet chosen) {
    static final BitSet ALL_COLUMNS = new BitSet();

    CsvRow only(BitSet columns) {
        if (columns.isEmpty()) {
            return this;
        }
        IntStream present = columns.stream().takeWhile(column -> column < cells.size());
        return new CsvRow(line, present.mapToObj(cells::get).toList(), columns);
    }

    int size() {
        return cells.size();
    }

    /** The number of cells up to the last that is not empty. */
    int filled() {
        int count = cells.size();
        while (count > 0 && cells.get(count - 1).isEmpty()) {
            count--;
        }
        return count;
    }

    /** Whether the row was a number before it was split. */
    boolean isOneNumber(char separator) {
        return CsvNumbers.isNumber(String.join(String.valueOf(separator), cells));
    }

    /** Such as {@code row 3, column 2}, counted as a spreadsheet does. */
    String place(int column) {
        return "row " + line + ", column "
                + (chosen.stream().skip(column).findFirst().orElse(column) + 1);
    }

    String cite(int column) {
        return place(column) + ": " + Refusal.quote(cells.get(column));
    }

    Refusal refuse(int column, String reason) {
        return new Refusal(cite(column) + " " + reason);
    }
}
