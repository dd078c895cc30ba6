package dev.tensorrepl.magics.cells;

import dev.tensorrepl.session.MagicCall;
import dev.tensorrepl.session.Session;
import dev.tensorrepl.session.source.Cell;
import java.util.List;

/** The code that a magic is given: the rest of its line, or for a {@code %%} magic its body. */
public final class Code {
    private Code() {}

    public static String what(String magic) {
        return magic.startsWith("%%") ? "the following lines" : "a statement";
    }

    public static Cell of(MagicCall call) {
        boolean inBody = call.name().startsWith("%%");
        if (inBody && !call.words().isEmpty()) {
            throw new IllegalArgumentException("takes its code on the following lines, not '" + call.arguments() + "'");
        }
        Cell code = inBody ? call.cell().part(call.body(), 1) : call.code();
        if (code.source().isBlank()) {
            throw new IllegalArgumentException("needs code to run" + (inBody ? " on the following lines" : ""));
        }
        return code;
    }

    public static List<Cell> cells(MagicCall call, Session session) {
        return session.parts(of(call));
    }
}
