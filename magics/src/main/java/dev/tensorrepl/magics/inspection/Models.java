package dev.tensorrepl.magics.inspection;

import dev.tensorrepl.memory.Allocation;
import dev.tensorrepl.memory.Capture;
import dev.tensorrepl.memory.context.Role;
import dev.tensorrepl.report.view.RolesView;
import dev.tensorrepl.session.Session;
import dev.tensorrepl.session.jshell.Variable;
import dev.tensorrepl.tensor.core.Activity;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Calls a model by the variable that has it. */
public final class Models {
    private Models() {}

    public static RolesView roles(List<? extends Allocation> blocks, Session session) {
        Map<Role.Layer, String> names = new HashMap<>();
        for (Variable variable : session.variables()) {
            if (variable.peek() instanceof Activity.Part model && !variable.isResult()) {
                names.putIfAbsent(Activity.asWhole(model), variable.name());
            }
        }
        return new RolesView(blocks, model -> names.getOrDefault(model, model.step));
    }

    public static RolesView roles(Capture capture, Session session) {
        return roles(capture.allocatedBlocks().toList(), session);
    }
}
