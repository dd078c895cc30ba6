package dev.tensorrepl.magics.cells;

import dev.tensorrepl.session.MagicCall;
import dev.tensorrepl.session.Session;
import dev.tensorrepl.session.source.Cell;
import dev.tensorrepl.session.source.CellFailure;
import java.util.List;
import java.util.function.LongSupplier;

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

    /** Compiles code between a prefix and a suffix. It may be statements, or one expression, whose value is then computed and dropped. */
    public static LongSupplier compile(Cell code, String prefix, String suffix, Session session) {
        Cell expression = code.part(code.source().replaceFirst(";\\s*$", ""), 0);
        try {
            return session.prepare(prefix + Probe.class.getName() + ".consume(", expression, "\n);" + suffix);
        } catch (CellFailure noValue) {
            return session.prepare(prefix, code, "\n;" + suffix);
        }
    }

    public static List<Cell> cells(MagicCall call, Session session) {
        return session.parts(of(call));
    }
}
