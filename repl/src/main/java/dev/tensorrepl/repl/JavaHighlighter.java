package dev.tensorrepl.repl;

import dev.tensorrepl.common.PlainText;
import dev.tensorrepl.session.source.Cell;
import dev.tensorrepl.session.source.Token;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jline.reader.LineReader;
import org.jline.reader.impl.DefaultHighlighter;
import org.jline.utils.AttributedString;
import org.jline.utils.AttributedStringBuilder;
import org.jline.utils.AttributedStyle;

/** Colours Java and magics as they are typed. */
final class JavaHighlighter extends DefaultHighlighter {
    private static final Pattern MAGIC_NAME = Pattern.compile("\\s*[%/]+\\w*");

    @Override
    public AttributedString highlight(LineReader reader, String buffer) {
        boolean special = reader.getSearchTerm() != null
                || reader.getRegionActive() != LineReader.RegionType.NONE
                || !PlainText.lines(buffer).equals(buffer);
        if (special) {
            return super.highlight(reader, buffer);
        }
        AttributedStringBuilder line = new AttributedStringBuilder();
        Matcher magic = MAGIC_NAME.matcher(buffer);
        int done = Cell.startsMagic(buffer) && magic.lookingAt() ? magic.end() : 0;
        line.styled(AttributedStyle.BOLD.foreground(AttributedStyle.MAGENTA), buffer.substring(0, done));
        for (Token token : Token.scan(buffer)) {
            if (token.start() >= done) {
                line.append(buffer, done, token.start()).styled(style(token), token.text());
                done = token.end();
            }
        }
        return line.append(buffer, done, buffer.length()).toAttributedString();
    }

    private static AttributedStyle style(Token token) {
        AttributedStyle plain = AttributedStyle.DEFAULT;
        return switch (token.kind()) {
            case KEYWORD -> plain.bold().foreground(AttributedStyle.BLUE);
            case NUMBER -> plain.foreground(AttributedStyle.CYAN);
            case STRING -> plain.foreground(AttributedStyle.GREEN);
            case COMMENT -> plain.faint();
            case UNCLOSED -> token.text().startsWith("/") ? plain.faint() : plain.foreground(AttributedStyle.GREEN);
            case NAME, SYMBOL -> plain;
        };
    }
}
