package dev.tensorrepl.tensor.files;

import de.siegmar.fastcsv.reader.AbstractBaseCsvCallbackHandler;
import de.siegmar.fastcsv.reader.CommentStrategy;
import de.siegmar.fastcsv.reader.CsvParseException;
import de.siegmar.fastcsv.reader.CsvReader;
import de.siegmar.fastcsv.reader.FieldMismatchStrategy;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CancellationException;
import java.util.function.Predicate;
import java.util.regex.Pattern;

/** The rows of a text file, split by FastCSV, without comments and blank rows. */
record CsvRows(Path file, char separator, CsvOptions options, Meter meter) {
    static final int MOST_COLUMNS = 1_000_000;
    private static final int MOST_CELL_CHARACTERS = 1 << 20;

    /**
     * Passes on rows for as long as the visitor returns true. A row of one empty cell is passed on only if it is
     * {@code ""}, which is how a table of one column tells an empty cell from a blank line.
     */
    void read(Predicate<CsvRow> visitor) throws IOException {
        Cells cells = new Cells(separator, options.missing());
        try (InputStream in = meter.watch(Files.newInputStream(file));
                CsvReader<CsvRow> reader = CsvReader.builder()
                        .fieldSeparator(separator)
                        .detectBomHeader(true)
                        .commentStrategy(CommentStrategy.READ)
                        .extraFieldStrategy(FieldMismatchStrategy.IGNORE)
                        .missingFieldStrategy(FieldMismatchStrategy.IGNORE)
                        .trimWhitespacesAroundQuotes(!Character.isWhitespace(separator))
                        .allowUnclosedQuote(false)
                        .maxBufferSize(MOST_CELL_CHARACTERS)
                        .build(cells, in)) {
            skip(reader, options.skip().orElse(0));
            for (CsvRow row : reader) {
                if (row.size() > 0 && !visitor.test(row)) {
                    return;
                }
            }
        } catch (UncheckedIOException e) {
            throw e.getCause();
        } catch (CsvParseException e) {
            if (e.getCause() instanceof Refusal || e.getCause() instanceof CancellationException) {
                throw (RuntimeException) e.getCause();
            }
            throw new Refusal(cells.place() + " has a stray or unclosed quote, or more than " + MOST_CELL_CHARACTERS
                    + " characters; correct it, or pass over a heading with " + CsvOptions.usage("skip=LINES"));
        }
    }

    /** Unparsed, so these lines may hold anything. */
    private static void skip(CsvReader<CsvRow> reader, int lines) {
        try {
            reader.skipLines(lines);
        } catch (CsvParseException e) {
            throw new Refusal("it has no rows after the " + lines + " to skip; skip fewer");
        }
    }

    private static final class Cells extends AbstractBaseCsvCallbackHandler<CsvRow> {
        private final char separator;
        private final boolean spaced;
        private final Set<String> missing;
        private List<String> cells = new ArrayList<>();
        private boolean blank;
        private boolean inComment;

        Cells(char separator, Set<String> missing) {
            this.separator = separator;
            this.spaced = separator == ' ';
            this.missing = missing;
        }

        String place() {
            return "row " + getStartingLineNumber() + ", column " + (cells.size() + 1);
        }

        @Override
        protected void handleBegin(long line) {
            cells = new ArrayList<>(cells.size());
            blank = true;
            inComment = false;
        }

        @Override
        protected void handleField(int index, char[] buffer, int offset, int length, boolean quoted) {
            if (inComment) {
                return;
            }
            String cell = strip(new String(buffer, offset, length));
            int hash = quoted ? -1 : cell.indexOf('#');
            if (hash >= 0 && startsComment(cell, hash)) {
                inComment = true;
                cell = strip(cell.substring(0, hash));
            }
            if (cells.size() == MOST_COLUMNS) {
                throw new Refusal(place() + " is past the limit of " + MOST_COLUMNS + " columns; use .npy");
            } else if (!spaced || !cell.isEmpty()) {
                blank = cell.isEmpty() && (index == 0 ? !quoted : blank || isOneEmptyCell());
                cells.add(!missing.isEmpty() && missing.contains(cell) ? "nan" : cell);
            }
        }

        /** The library takes every line that starts with {@code #} for a comment. */
        @Override
        protected void handleComment(char[] buffer, int offset, int length) {
            String line = "#" + new String(buffer, offset, length);
            if (CsvText.SPREADSHEET_ERROR.matcher(line).lookingAt()) {
                for (String cell : line.split(Pattern.quote(String.valueOf(separator)), -1)) {
                    handleField(cells.size(), cell.toCharArray(), 0, cell.length(), false);
                }
            }
        }

        @Override
        protected CsvRow buildRecord() {
            return new CsvRow(getStartingLineNumber(), blank ? List.of() : cells, CsvRow.ALL_COLUMNS);
        }

        private boolean isOneEmptyCell() {
            return cells.size() == 1 && cells.getFirst().isEmpty();
        }

        /** A later cell that starts with {@code #} is a bad value, such as the {@code ####} of a narrow column. */
        private boolean startsComment(String cell, int hash) {
            return hash > 0
                    ? isSpace(cell.charAt(hash - 1))
                    : (cells.isEmpty() || spaced)
                            && !CsvText.SPREADSHEET_ERROR.matcher(cell).lookingAt();
        }

        private static String strip(String cell) {
            int start = 0;
            int end = cell.length();
            while (start < end && isSpace(cell.charAt(start))) {
                start++;
            }
            while (start < end && isSpace(cell.charAt(end - 1))) {
                end--;
            }
            return cell.substring(start, end);
        }

        /** With what cannot be seen: joined files have a byte-order mark in the middle, and DOS ends a file with ^Z. */
        private static boolean isSpace(char c) {
            return (c <= ' ' || c > '~')
                    && (Character.isWhitespace(c) || Character.isSpaceChar(c) || "\ufeff\u200b\u001a".indexOf(c) >= 0);
        }
    }
}
