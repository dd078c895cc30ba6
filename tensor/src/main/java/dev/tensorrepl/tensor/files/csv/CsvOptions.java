package dev.tensorrepl.tensor.files.csv;

import dev.tensorrepl.common.PlainText;
import dev.tensorrepl.tensor.backend.ScalarType;
import dev.tensorrepl.tensor.files.io.FileException;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** What a user has said about a table, such as {@code separator=; decimal=, skip=1 missing=NA columns=1-4,6}. */
public final class CsvOptions {
    final @Nullable ScalarType dtype;
    final Set<String> missing = new HashSet<>();

    /** The columns to read, counted from 0. An empty set stands for all. */
    final BitSet columns = new BitSet();

    @Nullable
    Character separator;

    @Nullable
    Character decimal;

    @Nullable
    Integer skip;

    private final List<String> given;

    public CsvOptions(@Nullable ScalarType dtype, String text) {
        this.dtype = dtype;
        given = text.isBlank() ? List.of() : List.of(text.strip().split(" +"));
        for (String option : given) {
            String value = option.substring(option.indexOf('=') + 1);
            if (option.matches("separator=([,;|:]|tab|space)")) {
                separator = value.equals("tab") ? '\t' : value.equals("space") ? ' ' : value.charAt(0);
            } else if (option.matches("decimal=[.,]")) {
                decimal = value.charAt(0);
            } else if (option.matches("skip=\\d{1,9}")) {
                skip = Integer.valueOf(value);
            } else if (option.matches("missing=.+")) {
                missing.add(value);
            } else if (option.startsWith("columns=")) {
                List.of(value.split(",", -1)).forEach(this::choose);
            } else {
                throw new FileException(
                        FileException.quote(option) + " is not an option; there are separator= (one of , ; | : tab"
                                + " space), decimal= (. or ,), skip=LINES, missing=TEXT and columns=1-4,6, with spaces between them");
            }
        }
    }

    /** Returns these options with one more option, in place of any other of its name, or with the dtype of that name. */
    CsvOptions with(String option) {
        String name = option.substring(0, option.indexOf('=') + 1);
        List<String> options = new ArrayList<>(given);
        if (!name.isEmpty()) {
            options.removeIf(old -> old.startsWith(name) && !name.equals("missing="));
            options.add(option);
        }
        return new CsvOptions(name.isEmpty() ? ScalarType.valueOf(option) : dtype, String.join(" ", options));
    }

    /** The Java that loads a file with these options. */
    String call(String path) {
        return "load(" + PlainText.quoted(path) + (dtype == null ? "" : ", " + dtype.name())
                + (given.isEmpty() ? "" : ", " + PlainText.quoted(String.join(" ", given))) + ")";
    }

    private void choose(String range) {
        String[] ends = range.matches("[1-9]\\d{0,6}(-\\d{1,7})?") ? range.split("-") : new String[] {"0"};
        int first = Integer.parseInt(ends[0]);
        int last = Integer.parseInt(ends[ends.length - 1]);
        if (first <= columns.length() || first > last || last > CsvRows.MAX_COLUMNS) {
            throw new FileException(FileException.quote(range)
                    + " chooses no further columns; count from 1 upward, as in columns=1-4,6");
        }
        columns.set(first - 1, last);
    }
}
