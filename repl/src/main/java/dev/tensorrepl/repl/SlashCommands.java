package dev.tensorrepl.repl;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.tensorrepl.common.PlainText;
import dev.tensorrepl.display.Display;
import dev.tensorrepl.session.ExitRequest;
import dev.tensorrepl.session.Magic;
import dev.tensorrepl.session.MagicCall;
import dev.tensorrepl.session.Session;
import dev.tensorrepl.session.Values;
import dev.tensorrepl.session.source.SavedScript;
import dev.tensorrepl.session.source.UserFiles;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.function.BiFunction;
import java.util.function.Function;
import jdk.jshell.Snippet;

/** The commands that users of jshell know, as far as they need nothing but a session. */
public final class SlashCommands {
    private SlashCommands() {}

    private record Command(Magic.Usage usage, BiFunction<MagicCall, Session, Display> action) implements Magic {
        Command(String name, String arguments, String summary, BiFunction<MagicCall, Session, Display> action) {
            this(new Magic.Usage(name, arguments, summary, ""), action);
        }

        @Override
        public Display run(MagicCall call, Session session) {
            return action.apply(call, session);
        }
    }

    public static List<Magic> all() {
        return List.of(
                listing("/vars", "Lists the variables with their values", SlashCommands::variables),
                listing("/methods", "Lists the methods", session -> session.describe(Snippet.Kind.METHOD)),
                listing("/types", "Lists the classes", session -> session.describe(Snippet.Kind.TYPE_DECL)),
                listing("/imports", "Lists the imports", Session::imports),
                listing("/list", "Lists the Java cells that succeeded, by number", SlashCommands::cells),
                new Command("/save", "FILE", "Writes the cells that succeeded as a script", SlashCommands::save),
                new Command("/exit", "[STATUS]", "Ends the session, as Ctrl-D does", (call, _) -> exit(call)));
    }

    private static Magic listing(String name, String summary, Function<Session, List<String>> lines) {
        return new Command(name, "", summary, (call, session) -> {
            call.requireNoArguments();
            return new Display.Group(
                    lines.apply(session).stream().map(Display::text).toList());
        });
    }

    private static List<String> variables(Session session) {
        List<String> lines = new ArrayList<>();
        session.runOnCellThread(() -> session.variables().forEach(variable -> {
            String value =
                    variable.hasValue() ? Values.render(variable.value()).replaceAll("\\s*\n\\s*", " ") : "(no value)";
            lines.add(variable.type() + " " + variable.name() + " = " + PlainText.cut(value, 80));
        }));
        return lines;
    }

    private static List<String> cells(Session session) {
        return session.history().entrySet().stream()
                .filter(entry -> !entry.getValue().isMagic())
                .map(entry -> String.format(
                        Locale.ROOT,
                        "%4d : %s",
                        entry.getKey(),
                        entry.getValue().source()))
                .map(text -> text.replace("\n", "\n       "))
                .toList();
    }

    private static Display save(MagicCall call, Session session) {
        String file = call.onlyWord("a file");
        SavedScript script = session.script();
        int cells = script.sources().size();
        UserFiles.write(file, out -> out.write(String.join("", script.sources()).getBytes(UTF_8)));
        return Display.text("Saved " + cells + (cells == 1 ? " cell to " : " cells to ") + file
                + (script.unnamed().isEmpty()
                        ? ""
                        : "\nIt uses " + String.join(", ", script.unnamed())
                                + ", which will mean another cell when it runs. Put a variable there."));
    }

    private static Display exit(MagicCall call) {
        String status = call.words().isEmpty() ? "0" : call.onlyWord("a status");
        if (!status.matches("\\d{1,3}") || Integer.parseInt(status) > 255) {
            throw new IllegalArgumentException("the status must be a number from 0 to 255, not " + status);
        }
        throw new ExitRequest(Integer.parseInt(status));
    }
}
