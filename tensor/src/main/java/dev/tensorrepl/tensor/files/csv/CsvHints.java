package dev.tensorrepl.tensor.files.csv;

import dev.tensorrepl.tensor.files.io.FileException;
import dev.tensorrepl.tensor.files.io.FileException.Hint;
import java.io.IOException;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Optional;
import java.util.StringJoiner;
import java.util.stream.IntStream;

/** Turns a refusal's hints into calls that load the file. Each is tried, and mended further, before it is shown. */
final class CsvHints {
    static final Hint ONE_COLUMN = new Hint("if each row is one number", "separator=;");
    private static final int MAX_STEPS = 12;

    interface Trial {
        void load(CsvOptions options) throws IOException;
    }

    private CsvHints() {}

    static Hint heading(long lines) {
        return new Hint("if the table starts below row " + lines, "skip=" + lines);
    }

    static Hint separator(char separator) {
        String name = separator == '\t' ? "tab" : separator == ' ' ? "space" : String.valueOf(separator);
        return new Hint("if the separator is '" + name + "'", "separator=" + name);
    }

    /** @param headingLines where the heading would end if the row is part of it, or else 0 */
    static FileException notANumber(CsvSample sample, CsvRow row, long headingLines) {
        BitSet kept = (BitSet) sample.source.options().columns.clone();
        kept.set(0, kept.isEmpty() ? Math.max(row.filled(), sample.probe.filled()) : 0);
        int column = kept.stream()
                .filter(at -> at >= row.size() || !CsvCells.isNumber(row.cells().get(at)))
                .findFirst()
                .orElse(0);
        String cell = column < row.size() ? row.cells().get(column) : "";
        if (row.any(text -> text.contains("\0"))) {
            return new FileException(
                    row.cite(column) + " is binary, or UTF-16 with no byte-order mark; save the table as UTF-8");
        }
        IntStream.range(0, sample.probe.size()).filter(at -> isText(sample, at)).forEach(kept::clear);
        List<Hint> hints = new ArrayList<>();
        if (kept.get(column)
                && cell.matches("[^\\s\\p{C}\\ufffd]{1,40}")
                && (!CsvCells.isWord(cell) || headingLines == 0)
                && !CsvCells.isNearlyANumber(cell)) {
            hints.add(new Hint("to read " + FileException.quote(cell) + " as NaN", "missing=" + cell));
        } else if (!kept.get(column) || headingLines == 0) {
            kept.clear(column);
            hints.add(new Hint("to leave out the columns with text", "columns=" + ranges(kept)));
        }
        if (headingLines > 0) {
            hints.add(heading(headingLines));
        }
        String fault = (cell.isEmpty() ? " is missing" : " is not a number") + "; correct it, or remove the row";
        return new FileException(row.cite(column) + fault, hints.toArray(Hint[]::new));
    }

    /** Whether a column has more words than numbers, in the rows that have a number. */
    private static boolean isText(CsvSample sample, int column) {
        IntStream votes = sample.rows.stream()
                .filter(row -> row.size() == sample.probe.size() && row.any(CsvCells::isWritten))
                .map(row -> row.cells().get(column))
                .mapToInt(cell -> CsvCells.isWord(cell) ? 1 : CsvCells.isWritten(cell) ? -1 : 0);
        return votes.sum() > 0;
    }

    private static String ranges(BitSet columns) {
        StringJoiner ranges = new StringJoiner(",");
        for (int from = columns.nextSetBit(0); from >= 0; from = columns.nextSetBit(columns.nextClearBit(from))) {
            int to = columns.nextClearBit(from);
            ranges.add(to == from + 1 ? Integer.toString(to) : (from + 1) + "-" + to);
        }
        return ranges.toString();
    }

    /** Returns the exception with those of its hints that work added to the message. */
    static FileException complete(FileException refusal, String path, CsvOptions options, Trial trial)
            throws IOException {
        StringBuilder message = new StringBuilder(refusal.getMessage());
        for (Hint hint : refusal.hints()) {
            follow(hint, path, options, trial, MAX_STEPS).ifPresent(call -> message.append(". Or, " + call));
        }
        return new FileException(message.toString());
    }

    private static Optional<String> follow(Hint hint, String path, CsvOptions options, Trial trial, int steps)
            throws IOException {
        try {
            trial.load(options.with(hint.option()));
            return Optional.of(
                    hint.purpose() + ", use " + options.with(hint.option()).call(path));
        } catch (FileException refusal) {
            Optional<String> call = Optional.empty();
            for (Hint next : refusal.hints()) {
                if (call.isEmpty() && steps > 1 && !next.equals(hint)) {
                    call = follow(next, path, options.with(hint.option()), trial, steps / refusal.hints().length - 1);
                }
            }
            return call.map(rest -> hint.purpose() + " and " + rest);
        }
    }
}
