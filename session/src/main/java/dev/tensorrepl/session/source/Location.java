package dev.tensorrepl.session.source;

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

    /** Returns {@code train.jsh:12} for a line from a file. Otherwise {@code cell 7:4}, or {@code cell 7} if that has one line. */
    @Override
    public String toString() {
        return cell.file() != null
                ? cell.file() + ":" + fileLine()
                : "cell " + number + (cell.hasLines() ? ":" + cellLine() : "");
    }

    /** The cell to run again: {@code cell 7}, or {@code cell 7 (train.jsh:12)}. */
    public String cellName() {
        return "cell " + number + (cell.file() == null ? "" : " (" + this + ")");
    }

    /** The line's number in the whole numbered cell. */
    public int cellLine() {
        return cell.offset().orElse(0) + line;
    }
}
