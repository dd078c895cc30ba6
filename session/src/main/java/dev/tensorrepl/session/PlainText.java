package dev.tensorrepl.session;

/** Keeps users' text from acting on a terminal. */
public final class PlainText {
    private PlainText() {}

    /** Writes control and direction-changing characters as Java escapes, except line breaks and tabs. */
    public static String lines(String text) {
        StringBuilder safe = new StringBuilder(text.length());
        text.codePoints().forEach(c -> {
            if (isActive(c) && c != '\n' && c != '\t') {
                safe.append(String.format("\\u%04x", c));
            } else {
                safe.appendCodePoint(c);
            }
        });
        return safe.toString();
    }

    /** The same, on one line. */
    public static String line(String text) {
        return lines(text).replace("\n", "\\n").replace("\t", "\\t");
    }

    /** A Java string literal. */
    public static String quoted(String text) {
        return '"' + line(text.replace("\\", "\\\\").replace("\"", "\\\"").replace("\r", "\\r")) + '"';
    }

    /** At most {@code most} characters, of which the last three are dots if some were left out. */
    public static String cut(String text, int most) {
        if (text.length() <= most) {
            return text;
        }
        int end = Math.max(0, most - 3);
        return text.substring(0, end > 0 && Character.isLowSurrogate(text.charAt(end)) ? end - 1 : end) + "...";
    }

    private static boolean isActive(int c) {
        return Character.isISOControl(c)
                || (c >= 0x2028 && c <= 0x202e)
                || (c >= 0x2066 && c <= 0x2069)
                || Character.getType(c) == Character.SURROGATE;
    }
}
