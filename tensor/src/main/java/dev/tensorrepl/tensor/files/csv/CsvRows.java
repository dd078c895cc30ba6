package dev.tensorrepl.tensor.files.csv;

import de.siegmar.fastcsv.reader.AbstractBaseCsvCallbackHandler;
import de.siegmar.fastcsv.reader.CommentStrategy;
import de.siegmar.fastcsv.reader.CsvParseException;
import de.siegmar.fastcsv.reader.CsvReader;
import de.siegmar.fastcsv.reader.FieldMismatchStrategy;
import dev.tensorrepl.tensor.files.io.FileException;
import dev.tensorrepl.tensor.files.io.LoadMonitor;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CancellationException;
import java.util.function.Predicate;
import java.util.regex.Pattern;

/** The rows of a text file, split by FastCSV, without comments and blank rows. */
record CsvRows(Path file, char separator, CsvOptions options, LoadMonitor monitor) {
    static final int MAX_COLUMNS = 1_000_000;
    private static final int MAX_CELL_LENGTH = 1 << 20;
    private static final Pattern BAD_VALUE = Pattern.compile(CsvCells.SPREADSHEET_ERROR + "|#{3,}[\t;|,]-?\\d");

    /** Joined files have a byte-order mark in the middle, and DOS ends a file with ^Z. */
    private static final Pattern PADDING =
            Pattern.compile("^[\\h\\v\\ufeff\\u200b\\x1a]++|(?<![\\h\\v])[\\h\\v\\ufeff\\u200b\\x1a]++$");

    /** Passes on rows for as long as the visitor returns true. */
    void read(Predicate<CsvRow> visitor) throws IOException {
        Cells cells = new Cells(this);
        try (InputStream in = monitor.watch(Files.newInputStream(file));
                CsvReader<CsvRow> reader =
                        parser().commentStrategy(CommentStrategy.READ).build(cells, in)) {
            reader.skipLines(options.skip == null ? 0 : options.skip);
            for (CsvRow row : reader) {
                if (row.size() > 0 && !visitor.test(row)) {
                    return;
                }
            }
        } catch (UncheckedIOException e) {
            throw e.getCause();
        } catch (CsvParseException e) {
            throw switch (e.getCause()) {
                case FileException refusal -> refusal;
                case CancellationException cancelled -> cancelled;
                case null, default -> cells.unreadable(e);
            };
        }
    }

    private CsvReader.CsvReaderBuilder parser() {
        return CsvReader.builder()
                .fieldSeparator(separator)
                .detectBomHeader(true)
                .extraFieldStrategy(FieldMismatchStrategy.IGNORE)
                .missingFieldStrategy(FieldMismatchStrategy.IGNORE)
                .trimWhitespacesAroundQuotes(!Character.isWhitespace(separator))
                .allowUnclosedQuote(false)
                .maxBufferSize(MAX_CELL_LENGTH);
    }

    private static String strip(String cell) {
        boolean plain = cell.isEmpty() || (isVisible(cell.charAt(0)) && isVisible(cell.charAt(cell.length() - 1)));
        return plain ? cell : PADDING.matcher(cell).replaceAll("");
    }

    private static boolean isVisible(char c) {
        return c > ' ' && c <= '~';
    }

    private static final class Cells extends AbstractBaseCsvCallbackHandler<CsvRow> {
        private final CsvRows source;
        private final boolean spaced;
        private List<String> cells = new ArrayList<>();
        private boolean blank;
        private boolean hashed;
        private boolean inComment;

        Cells(CsvRows source) {
            this.source = source;
            spaced = source.separator == ' ';
        }

        @Override
        protected void handleBegin(long line) {
            cells = new ArrayList<>(cells.size());
            blank = true;
            hashed = false;
            inComment = false;
        }

        @Override
        protected void handleField(int index, char[] buffer, int offset, int length, boolean quoted) {
            String cell = strip(new String(buffer, offset, length));
            if (!inComment && !quoted && cell.contains("#")) {
                cell = beforeComment(cell);
            } else if (inComment) {
                return;
            }
            if (cells.size() == MAX_COLUMNS) {
                throw new FileException("row " + getStartingLineNumber() + " is past the limit of " + MAX_COLUMNS
                        + " columns; use .npy");
            } else if (!spaced || !cell.isEmpty()) {
                // Alone, "" is how a table of one column tells an empty cell from a blank line.
                blank = cell.isEmpty() && (index == 0 ? !quoted : blank || cells.equals(List.of("")));
                cells.add(source.options.missing.contains(cell) ? "nan" : cell);
            }
        }

        /** The library takes every line that starts with {@code #} for a comment, and leaves it unsplit. */
        @Override
        protected void handleComment(char[] buffer, int offset, int length) {
            String line = "#" + new String(buffer, offset, length);
            boolean badValue = BAD_VALUE.matcher(line).lookingAt();
            if (badValue
                    || (mayBeLabel(line) && line.chars().filter(c -> c == '"').count() % 2 == 0)) {
                // At each separator that has an even number of quotes behind it.
                for (String cell : line.split("[" + source.separator + "](?=(?:[^\"]*+\"[^\"]*+\")*+[^\"]*+$)", -1)) {
                    String text = cell.replaceFirst("^\\s*\"(.*)\"\\s*$", "$1");
                    handleField(cells.size(), text.toCharArray(), 0, text.length(), badValue || !text.equals(cell));
                }
            }
        }

        @Override
        protected CsvRow buildRecord() {
            return new CsvRow(getStartingLineNumber(), blank ? List.of() : cells, hashed);
        }

        private boolean mayBeLabel(String start) {
            return source.options.columns.nextSetBit(0) > 0
                    && (start.length() == 1 ? !spaced : !Character.isWhitespace(start.charAt(1)));
        }

        /** A comment is a whole line, or follows a number in or after the last column that is read. */
        private String beforeComment(String cell) {
            int hash = cell.indexOf('#');
            String before = strip(cell.substring(0, hash));
            if (hash == 0 && BAD_VALUE.matcher(cell).lookingAt()) {
                return cell;
            } else if (hash == 0 && cells.isEmpty()) {
                hashed = mayBeLabel(cell);
                inComment = !hashed;
            } else if (cells.size() + (hash == 0 ? 0 : 1) >= source.options.columns.length()) {
                inComment = (hash == 0 ? spaced : before.length() < hash)
                        && (CsvCells.isNumber(before) || source.options.missing.contains(before));
            }
            return inComment ? before : cell;
        }

        FileException unreadable(CsvParseException failure) {
            long line = getStartingLineNumber();
            String place = "row " + line + ", column " + (cells.size() + 1);
            if (line == 0) {
                return new FileException("it has no rows after the " + source.options.skip + " to skip; skip fewer");
            } else if ((failure + " " + failure.getCause()).contains("buffer size")) {
                return new FileException(
                        place + " is past the limit of " + MAX_CELL_LENGTH + " characters, or a quote is left open");
            }
            return new FileException(place + " has a stray or unclosed quote; correct it", CsvHints.heading(line));
        }
    }
}
