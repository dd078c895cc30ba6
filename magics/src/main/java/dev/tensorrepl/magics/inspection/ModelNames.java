package dev.tensorrepl.magics.inspection;

import dev.tensorrepl.memory.context.Role;
import dev.tensorrepl.report.view.Audience;
import dev.tensorrepl.report.view.WhyView;
import dev.tensorrepl.session.Session;
import dev.tensorrepl.session.jshell.Variable;
import dev.tensorrepl.tensor.core.Activity;
import java.util.HashMap;
import java.util.Map;

/** Calls a model by the variable that has it. */
public final class ModelNames {

    private ModelNames() {}

    /** For a report that names only the largest holders, and leaves the rest to {@code %why}. */
    public static WhyView shortView(Session session) {
        return new WhyView(audience(session, "%why"), false);
    }

    /** The words for a report in a session. {@code listsAll} is what the reader types to see more. */
    public static Audience audience(Session session, String listsAll) {
        Map<Role.Layer, String> names = new HashMap<>();
        for (Variable variable : session.variables()) {
            if (variable.peek() instanceof Activity.Part model && !variable.isResult()) {
                names.putIfAbsent(Activity.asWhole(model), variable.name());
            }
        }
        return Audience.repl(listsAll, model -> names.getOrDefault(model, model.step));
    }
}
