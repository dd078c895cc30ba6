package dev.tensorrepl.tensor.files.csv;

import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** What the text of a cell is: a number, a mark for a missing one, or a word. */
final class CsvCells {
    /** Matches errors such as {@code #N/A} and {@code #DIV/0!}. */
    static final String SPREADSHEET_ERROR = "#(N/A|NV|N/D|NAME\\?|[\\p{Lu}/0¡]{3,}!)";

    /** This is enough to write any double in full. */
    static final int MAX_NUMBER_LENGTH = 1100;

    /** Fortran's D needs a sign or a fraction beside it, since {@code 1d12} is more likely a duration. */
    private static final String EXPONENT = "(?:(?:[eE][-+]?|[dD][-+]|(?<=[.,]\\d{0,40})[dD])\\d++)?";

    private static final String GROUPS =
            "|[1-9]\\d{0,2}([%s'’ \u00a0\u2009\u202f])\\d{3}(?:\\1\\d{3})*+(?:[%s]\\d++)?)";
    private static final Pattern WITH_POINT =
            Pattern.compile("[-+]?(?:(?:\\d++\\.?\\d*+|\\.\\d++)" + EXPONENT + GROUPS.formatted(",", "."));
    private static final Pattern WITH_COMMA =
            Pattern.compile("[-+]?(?:\\d++(?:,\\d++)?" + EXPONENT + GROUPS.formatted(".", ","));
    private static final Pattern MISSING_MARK =
            Pattern.compile("(?i:n/?a|null|none)|--?|[?.]|\\*+|#{3,}|" + SPREADSHEET_ERROR);
    private static final Pattern NEARLY_A_NUMBER =
            Pattern.compile("^[^\\p{L}\\p{Nd}]*+\\p{Nd}\\P{L}*+$|(?<![\\p{L}\\d])\\d++[.,]\\d");

    private CsvCells() {}

    /** The cell as Java writes numbers, or null if it is no number with this decimal mark. */
    static @Nullable String inJavaSyntax(String cell, char decimal) {
        String text = cell.replace('−', '-');
        Matcher number = (decimal == '.' ? WITH_POINT : WITH_COMMA).matcher(text);
        if (text.length() <= MAX_NUMBER_LENGTH && number.matches()) {
            String ungrouped = number.group(1) == null ? text : text.replace(number.group(1), "");
            return ungrouped.replace(decimal, '.').replace('D', 'e').replace('d', 'e');
        }
        return switch (text.toLowerCase(Locale.ROOT)) {
            case "", "nan", "-nan", "+nan" -> "NaN";
            case "inf", "+inf", "infinity", "+infinity", "∞" -> "Infinity";
            case "-inf", "-infinity", "-∞" -> "-Infinity";
            case "true" -> "1";
            case "false" -> "0";
            default -> null;
        };
    }

    /** Accepts either decimal mark. An empty cell is NaN, and so counts as a number. */
    static boolean isNumber(String cell) {
        return inJavaSyntax(cell, '.') != null || inJavaSyntax(cell, ',') != null;
    }

    static boolean isWritten(String cell) {
        return !cell.isEmpty() && isNumber(cell);
    }

    static boolean isWord(String cell) {
        return !isNumber(cell) && !MISSING_MARK.matcher(cell).matches();
    }

    /** A number in digits, or such as {@code 12%}, {@code $5}, {@code 2024-01-31} and {@code about 1.5 kg}. */
    static boolean isNearlyANumber(String cell) {
        return NEARLY_A_NUMBER.matcher(cell).find();
    }

    static boolean isWhole(String cell) {
        return cell.matches("[-+]?\\d+");
    }
}
