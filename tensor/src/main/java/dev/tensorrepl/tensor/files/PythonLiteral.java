package dev.tensorrepl.tensor.files;

import dev.tensorrepl.tensor.files.io.FileException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads the part of Python's syntax that .npy headers are written in. Nothing is evaluated. */
final class PythonLiteral {
    private static final int MAX_NESTING = 32;

    /** Python 2 wrote {@code 3L} and {@code u'text'}. */
    private static final Pattern ATOM = Pattern.compile(
            "(?<number>-?\\d{1,18})L?|(?<truth>True|False)|u?(?<text>'(?:[^'\\\\]++|\\\\.)*+'|\"(?:[^\"\\\\]++|\\\\.)*+\")");

    private final String text;
    private int at;

    private PythonLiteral(String text) {
        this.text = text;
    }

    /** A Map, a List for a tuple or a list, a String with its escapes left in, a Long or a Boolean. */
    static Object parse(String text) {
        PythonLiteral parser = new PythonLiteral(text.strip());
        Object value = parser.value(0);
        if (parser.at < parser.text.length()) {
            throw parser.unexpected();
        }
        return value;
    }

    private Object value(int depth) {
        if (depth > MAX_NESTING) {
            throw unexpected();
        } else if (take('{')) {
            Map<Object, Object> entries = new HashMap<>();
            items('}', () -> {
                Object key = value(depth + 1);
                if (!take(':') || entries.put(key, value(depth + 1)) != null) {
                    throw unexpected();
                }
            });
            return entries;
        } else if (take('(') || take('[')) {
            List<Object> values = new ArrayList<>();
            items(text.charAt(at - 1) == '(' ? ')' : ']', () -> values.add(value(depth + 1)));
            return values;
        }
        Matcher atom = ATOM.matcher(text).region(at, text.length());
        if (!atom.lookingAt()) {
            throw unexpected();
        }
        at = atom.end();
        if (atom.group("text") != null) {
            return text.substring(atom.start("text") + 1, at - 1);
        }
        return atom.group("truth") != null ? Boolean.valueOf(atom.group("truth")) : Long.valueOf(atom.group("number"));
    }

    private void items(char closing, Runnable item) {
        for (boolean separated = true; !take(closing); separated = take(',')) {
            if (!separated) {
                throw unexpected();
            }
            item.run();
        }
    }

    private boolean take(char wanted) {
        while (at < text.length() && Character.isWhitespace(text.charAt(at))) {
            at++;
        }
        boolean found = at < text.length() && text.charAt(at) == wanted;
        at += found ? 1 : 0;
        return found;
    }

    private FileException unexpected() {
        return FileException.damaged(
                "its header cannot be read at character " + (at + 1) + " of " + FileException.quote(text));
    }
}
