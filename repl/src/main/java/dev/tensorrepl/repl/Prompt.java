package dev.tensorrepl.repl;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.tensorrepl.display.Display;
import dev.tensorrepl.display.TextRenderer;
import dev.tensorrepl.session.Session;
import dev.tensorrepl.session.source.Cell;
import java.io.IOError;
import java.io.IOException;
import java.util.stream.Stream;
import org.jline.reader.EndOfFileException;
import org.jline.reader.LineReader;
import org.jline.reader.LineReaderBuilder;
import org.jline.reader.UserInterruptException;
import org.jline.terminal.Attributes;
import org.jline.terminal.Terminal;
import org.jline.terminal.TerminalBuilder;
import org.jline.terminal.impl.DumbTerminal;
import org.jline.utils.AttributedString;
import org.jline.utils.AttributedStyle;
import org.jline.utils.Signals;

/** The interactive loop. */
public final class Prompt {
    private static final int HISTORY_ENTRIES = 10_000;

    private final Session session;
    private final Console console;

    public Prompt(Session session, Console console) {
        this.session = session;
        this.console = console;
    }

    /** Runs until the user types Ctrl-D. */
    public void run(String greeting) throws IOException {
        try (Terminal terminal = TerminalBuilder.builder()
                .system(true)
                .provider("ffm")
                .encoding(UTF_8)
                .dumb(true)
                .build()) {
            terminal.handle(Terminal.Signal.INT, _ -> session.interrupt());
            if (terminal instanceof DumbTerminal) {
                // It gets no signals by itself, so Ctrl-C would end the process.
                Signals.register("INT", () -> terminal.raise(Terminal.Signal.INT));
            }
            keepKeysTypedAhead(terminal);
            console.setWidth(() -> terminal.getWidth() > 0 ? terminal.getWidth() : TextRenderer.USUAL_WIDTH);
            System.setIn(new TerminalInput(terminal, session));
            LineReader reader = newReader(terminal);
            console.show(Display.text(greeting));
            session.warmUp();
            AttributedStyle style = console.hasColours() ? AttributedStyle.BOLD : AttributedStyle.DEFAULT;
            String prompt = new AttributedString("tensor> ", style).toAnsi();
            while (true) {
                try {
                    runAll(reader.readLine(prompt));
                } catch (UserInterruptException e) {
                    // Ctrl-C discards what was typed.
                } catch (EndOfFileException | IOError e) {
                    return;
                }
            }
        }
    }

    /** While a cell runs, the terminal's own line editing would swallow a Ctrl-D. Closing the terminal restores it. */
    private static void keepKeysTypedAhead(Terminal terminal) {
        Attributes attributes = terminal.getAttributes();
        attributes.setLocalFlag(Attributes.LocalFlag.ICANON, false);
        attributes.setControlChar(Attributes.ControlChar.VMIN, 1);
        attributes.setControlChar(Attributes.ControlChar.VTIME, 0);
        terminal.setAttributes(attributes);
    }

    private void runAll(String input) {
        for (Cell cell : session.split(input, null, 1)) {
            if (session.run(cell).isPresent()) {
                return;
            }
        }
    }

    private LineReader newReader(Terminal terminal) {
        LineEditing editing = new LineEditing(session);
        LineReaderBuilder builder = LineReaderBuilder.builder()
                .appName("tensor-repl")
                .terminal(terminal)
                .parser(editing)
                .completer(editing)
                .option(LineReader.Option.DISABLE_EVENT_EXPANSION, true)
                .option(LineReader.Option.HISTORY_IGNORE_SPACE, false)
                .option(LineReader.Option.HISTORY_REDUCE_BLANKS, false)
                .option(LineReader.Option.AUTO_FRESH_LINE, true)
                .variable(LineReader.SECONDARY_PROMPT_PATTERN, "   ...> ")
                .variable(LineReader.INDENTATION, 4)
                .variable(LineReader.BLINK_MATCHING_PAREN, 0)
                .variable(LineReader.HISTORY_SIZE, HISTORY_ENTRIES)
                .variable(LineReader.HISTORY_FILE_SIZE, HISTORY_ENTRIES);
        HistoryFile.prepare(console).ifPresent(file -> builder.variable(LineReader.HISTORY_FILE, file));
        if (console.hasColours()) {
            builder.highlighter(new JavaHighlighter());
        } else {
            Stream.of(
                            LineReader.COMPLETION_STYLE_STARTING,
                            LineReader.COMPLETION_STYLE_LIST_STARTING,
                            LineReader.COMPLETION_STYLE_LIST_BACKGROUND)
                    .forEach(name -> builder.variable(name, ""));
        }
        LineReader reader = builder.build();
        editing.bindKeys(reader);
        return reader;
    }
}
