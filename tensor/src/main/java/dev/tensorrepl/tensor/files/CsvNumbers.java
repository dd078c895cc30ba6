package dev.tensorrepl.tensor.files;

import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The ways in which people write a number in a cell. */
final class CsvNumbers {
    /** Enough for any double in full. */
    private static final int MOST_CHARACTERS = 1100;

    private static final Pattern GROUPED = Pattern.compile(
            "[-+]?[1-9]\\d{0,2}(?<group>[.,'’ \u00a0\u2009\u202f])\\d{3}(?:\\k<group>\\d{3})*+(?:[.,]\\d+)?");

    private CsvNumbers() {}

    /** With either decimal mark. */
    static boolean isNumber(String cell) {
        return inJavaSyntax(cell, '.') != null || inJavaSyntax(cell, ',') != null;
    }

    /** The cell as Java writes numbers, or null if it is no number with this decimal mark. */
    static @Nullable String inJavaSyntax(String cell, char decimal) {
        if (cell.length() > MOST_CHARACTERS) {
            return null;
        } else if (isPlain(cell, decimal)) {
            return cell.replace(decimal, '.');
        } else if (cell.indexOf('−') >= 0) {
            return inJavaSyntax(cell.replace('−', '-'), decimal);
        }
        Matcher grouped = GROUPED.matcher(cell);
        if (grouped.matches() && grouped.group("group").charAt(0) != decimal) {
            char group = grouped.group("group").charAt(0);
            int lastGroup = cell.lastIndexOf(group);
            boolean endsWell = cell.length() == lastGroup + 4
                    || (cell.length() > lastGroup + 4 && cell.charAt(lastGroup + 4) == decimal);
            return endsWell ? cell.replace(String.valueOf(group), "").replace(decimal, '.') : null;
        }
        return switch (cell.toLowerCase(Locale.ROOT)) {
            case "", "nan", "-nan", "+nan" -> "NaN";
            case "inf", "+inf", "infinity", "+infinity", "∞" -> "Infinity";
            case "-inf", "-infinity", "-∞" -> "-Infinity";
            case "true" -> "1";
            case "false" -> "0";
            default -> null;
        };
    }

    /** Only a sign and digits. */
    static boolean isWhole(String number) {
        int start = afterSign(number, 0);
        return start < number.length() && afterDigits(number, start) == number.length();
    }

    /** Java's own parser would also take {@code 1d}, {@code 2f} and {@code 0x1p3}. */
    private static boolean isPlain(String cell, char decimal) {
        int start = afterSign(cell, 0);
        int at = afterDigits(cell, start);
        int whole = at - start;
        int fraction = 0;
        if (at < cell.length() && cell.charAt(at) == decimal) {
            fraction = afterDigits(cell, at + 1) - (at + 1);
            at += 1 + fraction;
            // "1," and ",5" are more likely the pieces of a row that was split at the wrong character.
            if (decimal == ',' && (whole == 0 || fraction == 0)) {
                return false;
            }
        }
        if (at < cell.length() && (cell.charAt(at) == 'e' || cell.charAt(at) == 'E')) {
            int exponent = afterSign(cell, at + 1);
            at = afterDigits(cell, exponent);
            if (at == exponent) {
                return false;
            }
        }
        return whole + fraction > 0 && at == cell.length();
    }

    private static int afterSign(String text, int at) {
        return at < text.length() && (text.charAt(at) == '-' || text.charAt(at) == '+') ? at + 1 : at;
    }

    private static int afterDigits(String text, int start) {
        int at = start;
        while (at < text.length() && text.charAt(at) >= '0' && text.charAt(at) <= '9') {
            at++;
        }
        return at;
    }
}
