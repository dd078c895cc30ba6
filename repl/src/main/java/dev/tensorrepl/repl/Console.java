package dev.tensorrepl.repl;

import dev.tensorrepl.common.PlainText;
import dev.tensorrepl.display.Display;
import dev.tensorrepl.display.TextLine;
import dev.tensorrepl.display.TextRenderer;
import dev.tensorrepl.session.Frontend;
import dev.tensorrepl.session.source.CellFailure;
import java.io.IOException;
import java.io.PrintStream;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntSupplier;
import org.jline.terminal.spi.SystemStream;
import org.jline.terminal.spi.TerminalProvider;
import org.jline.utils.AttributedString;
import org.jline.utils.AttributedStringBuilder;
import org.jline.utils.AttributedStyle;

/** Shows a session's output on the standard streams. */
public final class Console implements Frontend {
    static final AttributedStyle FAINT = AttributedStyle.DEFAULT.faint();

    private final PrintStream out;
    private final PrintStream err;
    private final boolean interactive;
    private final boolean colours;
    private final ProgressLine progressLine;
    private IntSupplier width = () -> TextRenderer.USUAL_WIDTH;

    /** An interactive console is the prompt's: results get their names, and output may have colours. */
    public Console(PrintStream out, PrintStream err, boolean interactive) {
        this.out = out;
        this.err = err;
        this.interactive = interactive;
        this.progressLine = new ProgressLine(err, interactive);
        this.colours = interactive && wantsColours();
    }

    /** Whether stdin and stdout are both a terminal. */
    @SuppressWarnings("SystemConsoleNull") // It is null again since JDK 25.
    public static boolean isTerminal() {
        java.io.Console console = System.console();
        return console != null && console.isTerminal();
    }

    /** Whether the environment allows colours on a terminal. */
    private static boolean wantsColours() {
        return System.getenv().getOrDefault("NO_COLOR", "").isEmpty()
                && !System.getenv().getOrDefault("TERM", "dumb").equals("dumb");
    }

    @Override
    public void show(Display display) {
        styled(display).forEach(line -> print(out, line));
    }

    @Override
    public void show(String id, Display display) {
        update(id, display);
    }

    /** A terminal cannot go back, except on the line of a progress bar. */
    @Override
    public void update(String id, Display display) {
        if (display instanceof Display.Progress progress) {
            out.flush();
            progressLine.update(id, progress, width.getAsInt());
        } else {
            show(display);
        }
    }

    @Override
    public void clear() {}

    @Override
    public void result(String name, Display value) {
        List<AttributedString> lines = new ArrayList<>(styled(value));
        if (interactive) {
            // Rows stay aligned only if the first starts where the others do.
            AttributedStringBuilder first = new AttributedStringBuilder().styled(FAINT, name + " ==>");
            lines.addFirst(
                    (lines.size() == 1 ? first.append(' ').append(lines.removeFirst()) : first).toAttributedString());
        }
        lines.forEach(line -> print(out, line));
    }

    @Override
    public void initialized(String name, Display value) {
        if (interactive) {
            result(name, value);
        }
    }

    @Override
    public void declared(String summary) {
        if (interactive) {
            print(out, new AttributedString(PlainText.lines(summary), FAINT));
        }
    }

    @Override
    public void notice(String message) {
        print(err, coloured("note: " + message, AttributedStyle.YELLOW));
    }

    @Override
    public void failed(CellFailure failure) {
        if (interactive && failure.isInterrupt()) {
            // The terminal has echoed ^C.
            out.println();
        }
        String[] parts = failure.report().split("\n", 2);
        print(err, coloured(parts[0], AttributedStyle.RED));
        if (parts.length > 1) {
            err.println(PlainText.lines(parts[1]));
        }
    }

    boolean hasColours() {
        return colours;
    }

    void setWidth(IntSupplier width) {
        this.width = width;
    }

    private List<AttributedString> styled(Display display) {
        return TextRenderer.lines(display, width.getAsInt()).stream()
                .map(Console::styled)
                .toList();
    }

    private static AttributedString styled(TextLine line) {
        AttributedStringBuilder text = new AttributedStringBuilder();
        for (TextLine.Span span : line.spans()) {
            text.styled(
                    switch (span.style()) {
                        case PLAIN -> AttributedStyle.DEFAULT;
                        case BOLD -> AttributedStyle.BOLD;
                        case FAINT -> FAINT;
                        case BLUE -> AttributedStyle.DEFAULT.foreground(AttributedStyle.BLUE);
                        case YELLOW -> AttributedStyle.DEFAULT.foreground(AttributedStyle.YELLOW);
                        case GREEN -> AttributedStyle.DEFAULT.foreground(AttributedStyle.GREEN);
                        case MAGENTA -> AttributedStyle.DEFAULT.foreground(AttributedStyle.MAGENTA);
                        case CYAN -> AttributedStyle.DEFAULT.foreground(AttributedStyle.CYAN);
                        case RED -> AttributedStyle.DEFAULT.foreground(AttributedStyle.RED);
                    },
                    span.text());
        }
        return text.toAttributedString();
    }

    private static boolean stderrIsTerminal() {
        try {
            return TerminalProvider.load("ffm").isSystemStream(SystemStream.Error);
        } catch (IOException e) {
            return false;
        }
    }

    private static AttributedString coloured(String text, int colour) {
        return new AttributedString(PlainText.lines(text), AttributedStyle.DEFAULT.foreground(colour));
    }

    private void print(PrintStream stream, AttributedString line) {
        progressLine.clear();
        out.flush();
        // Stderr may be redirected although stdout is not.
        boolean styled = colours && (stream.equals(out) || stderrIsTerminal());
        stream.println(styled ? line.toAnsi() : line.toString());
    }
}
