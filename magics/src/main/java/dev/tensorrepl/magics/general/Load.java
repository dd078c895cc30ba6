package dev.tensorrepl.magics.general;

import dev.tensorrepl.display.Display;
import dev.tensorrepl.session.Magic;
import dev.tensorrepl.session.MagicCall;
import dev.tensorrepl.session.Session;
import dev.tensorrepl.session.source.ScriptText;

/** Runs a file. */
record Load(String name) implements Magic {
    @Override
    public Usage usage() {
        return new Usage(name, "FILE...", "Runs scripts in this session", "It stops at the first cell that fails.");
    }

    @Override
    public Display run(MagicCall call, Session session) {
        if (call.words().isEmpty()) {
            throw new IllegalArgumentException("needs a file");
        }
        for (String file : call.words()) {
            session.split(ScriptText.read(file), file, 1).forEach(session::runNested);
        }
        return Display.group();
    }
}
