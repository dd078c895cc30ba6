package dev.tensorrepl.tensor.files.io;

/** What is wrong with a file or a request, and what to do. {@code Formats} adds the function's and the file's name. */
public final class FileException extends RuntimeException {
    public static final String GET_A_WHOLE_ONE = "; copy, download or save it again";

    private static final long serialVersionUID = 1;
    private static final int MAX_QUOTED_CHARACTERS = 80;

    private final transient Hint[] hints;

    /** An option of {@code load}, or a dtype's name, that may mend the fault. {@code CsvHints} finds out. */
    public record Hint(String purpose, String option) {}

    public FileException(String reason, Hint... hints) {
        super(reason, null, false, false);
        this.hints = hints;
    }

    public Hint[] hints() {
        return hints;
    }

    public static FileException damaged(String how) {
        return new FileException("it is damaged: " + how + GET_A_WHOLE_ONE);
    }

    public static FileException cutShort(String how) {
        return new FileException("it is cut short: " + how + GET_A_WHOLE_ONE);
    }

    /** Returns this exception as one about a named part of the file. */
    public FileException of(String name) {
        return new FileException(quote(name) + ": " + getMessage());
    }

    /** Returns text from a file, in quotes, short, and safe to print on a terminal. */
    public static String quote(String text) {
        return '"' + printable(text, MAX_QUOTED_CHARACTERS) + '"';
    }

    public static String printable(String text, int mostCharacters) {
        StringBuilder shown = new StringBuilder();
        text.codePoints().limit(mostCharacters).forEach(c -> {
            switch (Character.getType(c)) {
                case Character.CONTROL,
                        Character.FORMAT,
                        Character.SURROGATE,
                        Character.LINE_SEPARATOR,
                        Character.PARAGRAPH_SEPARATOR -> shown.append("\\u%04x".formatted(c));
                default -> shown.appendCodePoint(c);
            }
        });
        return shown + (text.codePointCount(0, text.length()) > mostCharacters ? "..." : "");
    }
}
