package dev.tensorrepl.magics.general;

import dev.tensorrepl.display.Display;
import dev.tensorrepl.session.Magic;
import dev.tensorrepl.session.MagicCall;
import dev.tensorrepl.session.Session;
import dev.tensorrepl.session.source.Spelling;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** Describes the magics from their own declarations. */
record Help(String name) implements Magic {
    private static final String INTRODUCTION = """
            Type Java. End a line with ; to keep no result, or leave it off to see the value.
            Tab completes, Shift-Tab shows documentation, Ctrl-R searches history, Ctrl-C stops a cell.
            """;

    @Override
    public Usage usage() {
        return new Usage(name, "[NAME]", "Lists the magics and commands, or explains one", "");
    }

    @Override
    public List<String> completions(String prefix, Session session) {
        return session.magics().keySet().stream()
                .map(magic -> prefix.matches("[%/].*") ? magic : magic.replaceAll("[%/]", ""))
                .distinct()
                .toList();
    }

    @Override
    public Display run(MagicCall call, Session session) {
        Map<String, Magic> magics = session.magics();
        if (call.words().isEmpty()) {
            List<List<String>> rows = magics.values().stream()
                    .map(Magic::usage)
                    .map(usage -> List.of(usage.name(), usage.summary()))
                    .toList();
            return Display.group(
                    Display.text(INTRODUCTION),
                    new Display.Table(Collections.nCopies(2, Display.Column.left("")), rows, false),
                    Display.text("\n%help NAME says more."));
        }
        String wanted = call.onlyWord("a name");
        Usage usage = Stream.of("", "%", "%%", "/")
                .flatMap(sign -> Optional.ofNullable(session.magic(sign + wanted)).stream())
                .findFirst()
                .orElseThrow(() -> new IllegalArgumentException(
                        "there is no " + wanted + Spelling.suggestion(wanted, magics.keySet())))
                .usage();
        return Display.text((usage.synopsis() + "\n\n" + usage.summary() + ".\n" + usage.details()).strip());
    }
}
