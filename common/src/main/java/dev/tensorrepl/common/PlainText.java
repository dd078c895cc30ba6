package dev.tensorrepl.common;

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

    /** Makes text safe for a terminal, and keeps it on one line. */
    public static String line(String text) {
        return lines(text).replace("\n", "\\n").replace("\t", "\\t");
    }

    /** Returns the text as a Java string literal. */
    public static String quoted(String text) {
        return '"' + line(text.replace("\\", "\\\\").replace("\"", "\\\"").replace("\r", "\\r")) + '"';
    }

    /** Returns at most {@code most} characters, of which the last three are dots if some were left out. */
    public static String cut(String text, int most) {
        if (text.length() <= most) {
            return text;
        }
        int end = Math.max(0, most - 3);
        return text.substring(0, end > 0 && Character.isLowSurrogate(text.charAt(end)) ? end - 1 : end) + "...";
    }

    /** How many cells of a terminal a line takes. */
    public static int columns(String line) {
        return line.codePoints().map(PlainText::width).sum();
    }

    private static int width(int c) {
        int type = Character.getType(c);
        if (type == Character.NON_SPACING_MARK || type == Character.ENCLOSING_MARK || type == Character.FORMAT) {
            return 0;
        }
        boolean wide = Character.isEmojiPresentation(c)
                || Character.isIdeographic(c)
                || (c >= 0x2e80 && c <= 0x33ff)
                || (c >= 0xac00 && c <= 0xd7a3)
                || (c >= 0xff01 && c <= 0xff60);
        return wide ? 2 : 1;
    }

    private static boolean isActive(int c) {
        return Character.isISOControl(c)
                || (c >= 0x2028 && c <= 0x202e)
                || (c >= 0x2066 && c <= 0x2069)
                || Character.getType(c) == Character.SURROGATE;
    }
}
