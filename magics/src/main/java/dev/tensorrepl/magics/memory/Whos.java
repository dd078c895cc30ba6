package dev.tensorrepl.magics.memory;

import static java.util.Comparator.comparingLong;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.common.PlainText;
import dev.tensorrepl.display.Display;
import dev.tensorrepl.holders.HolderSearch.Effort;
import dev.tensorrepl.magics.cells.Options;
import dev.tensorrepl.magics.inspection.Inspection;
import dev.tensorrepl.report.Holdings;
import dev.tensorrepl.report.Report;
import dev.tensorrepl.report.diagnosis.Diagnosis.Scope;
import dev.tensorrepl.report.view.Json;
import dev.tensorrepl.session.Magic;
import dev.tensorrepl.session.MagicCall;
import dev.tensorrepl.session.Session;
import dev.tensorrepl.session.jshell.Variable;
import dev.tensorrepl.tensor.Tensor;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.LongStream;

/** Lists variables with what they keep alive. */
final class Whos implements Magic {
    private static final Holdings.Share NONE = new Holdings.Share(0, 0);
    private static final List<Display.Column> COLUMNS = List.of(
            Display.Column.left("VARIABLE"),
            Display.Column.left("TYPE"),
            Display.Column.left("SHAPE"),
            Display.Column.left("DTYPE"),
            Display.Column.left("DEVICE"),
            Display.Column.right("KEEPS ALIVE"),
            Display.Column.right("SHARES"));

    @Override
    public Usage usage() {
        return new Usage(
                "%whos",
                Options.USUAL,
                "Lists the variables, with the tensor memory that each keeps alive",
                "KEEPS ALIVE is held by that variable alone. SHARES is held by something else as well.");
    }

    @Override
    public Display run(MagicCall call, Session session) {
        Options options = Options.only(call);
        Map<String, Holdings.Share> shares = new HashMap<>();
        for (Report report : Inspection.reports(session, options.devices(), Effort.EVERY_HOLDER, Scope.OUTLINE)) {
            report.holdings()
                    .shares(report.capture())
                    .forEach((name, share) -> shares.merge(name, share, Holdings.Share::plus));
        }
        Function<Variable, Holdings.Share> shareOf = variable -> shares.getOrDefault(variable.name(), NONE);
        List<Variable> variables = session.variables().stream()
                .filter(variable -> !variable.isResult() || !variable.isPlain())
                .sorted(comparingLong(variable -> -shareOf.apply(variable).alone()
                        - shareOf.apply(variable).shared()))
                .toList();
        if (options.json()) {
            return options.report()
                    .with(
                            "variables",
                            variables.stream()
                                    .map(variable -> json(variable, shareOf.apply(variable)))
                                    .toList())
                    .display();
        }
        return variables.isEmpty()
                ? Display.text("There are no variables.")
                : new Display.Table(
                        COLUMNS,
                        variables.stream()
                                .map(variable -> row(variable, shareOf.apply(variable)))
                                .toList(),
                        false);
    }

    private static List<String> row(Variable variable, Holdings.Share share) {
        List<String> row = new ArrayList<>(List.of(variable.name(), PlainText.cut(variable.type(), 32)));
        row.addAll(
                variable.peek() instanceof Tensor tensor
                        ? List.of(
                                Arrays.toString(tensor.shape()),
                                tensor.dtype().toString(),
                                tensor.device().toString())
                        : List.of("", "", ""));
        row.add(Bytes.format(share.alone()));
        row.add(share.shared() == 0 ? "" : Bytes.format(share.shared()));
        return row;
    }

    private static Json json(Variable variable, Holdings.Share share) {
        Json json = new Json().with("name", variable.name()).with("type", variable.type());
        if (variable.peek() instanceof Tensor tensor) {
            json.with("shape", LongStream.of(tensor.shape()).boxed().toList())
                    .with("dtype", tensor.dtype().toString())
                    .with("device", tensor.device().toString());
        }
        return json.with("keeps_alive", share.alone()).with("shares", share.shared());
    }
}
