package dev.tensorrepl.tensor.files;

import java.util.BitSet;
import java.util.HashSet;
import java.util.OptionalInt;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * What a user has said about a table. What is absent is worked out from the file.
 *
 * @param skip the number of lines above the first row of numbers
 * @param missing cells that stand for NaN
 * @param columns those to read, from 0; empty for all
 */
record CsvOptions(
        @Nullable Character separator,
        @Nullable Character decimal,
        OptionalInt skip,
        Set<String> missing,
        BitSet columns) {
    /** Such as {@code separator=; decimal=, skip=1 missing=NA columns=1-4,6}. */
    static CsvOptions parse(String text) {
        Character separator = null;
        Character decimal = null;
        OptionalInt skip = OptionalInt.empty();
        Set<String> missing = new HashSet<>();
        BitSet columns = new BitSet();
        for (String option : text.strip().split(" +")) {
            String value = option.substring(option.indexOf('=') + 1);
            if (option.matches("separator=([,;|:]|tab|space)")) {
                separator = value.equals("tab") ? '\t' : value.equals("space") ? ' ' : value.charAt(0);
            } else if (option.matches("decimal=[.,]")) {
                decimal = value.charAt(0);
            } else if (option.matches("skip=\\d{1,9}")) {
                skip = OptionalInt.of(Integer.parseInt(value));
            } else if (option.matches("missing=.+")) {
                missing.add(value);
            } else if (option.startsWith("columns=")) {
                for (String range : value.split(",", -1)) {
                    choose(range, columns);
                }
            } else if (!option.isEmpty()) {
                throw new Refusal(
                        Refusal.quote(option) + " is not an option; there are separator= (one of , ; | : tab"
                                + " space), decimal= (. or ,), skip=LINES, missing=TEXT and columns=1-4,6, with spaces between them");
            }
        }
        return new CsvOptions(separator, decimal, skip, missing, columns);
    }

    CsvOptions withSeparator(char given) {
        return new CsvOptions(given, decimal, skip, missing, columns);
    }

    /** The call that a message suggests. */
    static String usage(String option) {
        return "load(path, " + Refusal.quote(option) + ")";
    }

    private static void choose(String range, BitSet columns) {
        if (range.matches("[1-9]\\d{0,6}(-\\d{1,7})?")) {
            String[] ends = range.split("-");
            int first = Integer.parseInt(ends[0]);
            int last = Integer.parseInt(ends[ends.length - 1]);
            if (first > columns.length() && first <= last && last <= CsvRows.MOST_COLUMNS) {
                columns.set(first - 1, last);
                return;
            }
        }
        throw new Refusal(
                Refusal.quote(range) + " chooses no further columns; count from 1 upward, as in columns=1-4,6");
    }
}
