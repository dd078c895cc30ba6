package dev.tensorrepl.session;

/**
 * A line of a cell.
 *
 * @param number the cell's number in its session
 * @param line counted from 1 within the cell
 */
public record Location(int number, Cell cell, int line) {
    /** The source text of the line. */
    public String text() {
        return cell.source().lines().skip(line - 1L).findFirst().orElse("").strip();
    }

    /** The line's number in the cell's file. */
    public int fileLine() {
        return cell.line() + line - 1;
    }

    /** {@code train.jsh:12} for a line from a file, and otherwise the same as {@link #toString}. */
    String inFile() {
        return cell.file() == null ? toString() : cell.file() + ":" + fileLine();
    }

    /** {@code cell 7:4}, or {@code cell 7} if that has one line. */
    @Override
    public String toString() {
        return "cell " + number + (cell.hasLines() ? ":" + cellLine() : "");
    }

    /** The line's number in the whole numbered cell. */
    public int cellLine() {
        return cell.offset().orElse(0) + line;
    }
}
