package dev.tensorrepl.magics.memory;

import static java.util.Comparator.comparingLong;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.common.PlainText;
import dev.tensorrepl.display.Display;
import dev.tensorrepl.holders.HolderSearch.Effort;
import dev.tensorrepl.holders.Root;
import dev.tensorrepl.magics.cells.Options;
import dev.tensorrepl.magics.inspection.ProcessWatch;
import dev.tensorrepl.report.Analysis;
import dev.tensorrepl.report.Holdings;
import dev.tensorrepl.report.ProcessReport.Piece;
import dev.tensorrepl.report.Report;
import dev.tensorrepl.report.diagnosis.Diagnosis.Scope;
import dev.tensorrepl.report.view.Json;
import dev.tensorrepl.report.view.WhyView;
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
import java.util.stream.LongStream;

/** Lists variables with what they keep alive. */
record Whos(ProcessWatch process) implements Magic {
    private static final Holdings.Reach NONE = new Holdings.Reach(0, 0);
    private static final List<Display.Column> COLUMNS = List.of(
            Display.Column.left("VARIABLE"),
            Display.Column.left("TYPE"),
            Display.Column.left("SHAPE"),
            Display.Column.left("DTYPE"),
            Display.Column.left("DEVICE"),
            Display.Column.right("KEEPS ALIVE"),
            Display.Column.right("SHARES"),
            Display.Column.left("BESIDE TENSORS"));

    private record Line(Variable variable, Holdings.Reach tensors, List<Piece> pieces) {
        List<Piece> notable() {
            long bytes = pieces.stream()
                    .filter(piece -> !piece.minor())
                    .mapToLong(Piece::bytes)
                    .sum();
            return bytes < 64 * Bytes.KIB && pieces.stream().noneMatch(Piece::isOfUnknownSize) ? List.of() : pieces;
        }

        Holdings.Reach shown() {
            return tensors.plus(sum(notable()));
        }
    }

    @Override
    public Usage usage() {
        return new Usage("%whos", Options.USUAL, "Lists the variables, with the memory that each keeps alive", """
                KEEPS ALIVE is held by that variable alone. SHARES is held by something else as well.
                They count tensors, and from 64 KiB on the other memory that BESIDE TENSORS names.""");
    }

    @Override
    public Display run(MagicCall call, Session session) {
        Options options = Options.only(call);
        Map<String, Holdings.Reach> shares = new HashMap<>();
        Analysis reports = process.reports(options.devices(), Effort.EVERY_HOLDER, Scope.OUTLINE);
        for (Report report : reports.devices()) {
            report.holdings()
                    .shares(report.capture())
                    .forEach((name, share) -> shares.merge(name, share, Holdings.Reach::plus));
        }
        Map<String, List<Piece>> pieces = new HashMap<>();
        reports.process()
                .pieces()
                .forEach(piece -> piece.roots().stream()
                        .filter(Root::isVariable)
                        .forEach(root -> pieces.computeIfAbsent(root.name(), _ -> new ArrayList<>())
                                .add(piece)));
        List<Line> lines = session.variables().stream()
                .filter(variable -> !variable.isResult() || !variable.isPlain())
                .map(variable -> new Line(
                        variable,
                        shares.getOrDefault(variable.name(), NONE),
                        pieces.getOrDefault(variable.name(), List.of())))
                .sorted(comparingLong(
                        line -> -line.shown().alone() - line.shown().shared()))
                .toList();
        if (options.json()) {
            return options.report()
                    .with("variables", lines.stream().map(Whos::json).toList())
                    .display();
        }
        int columns =
                COLUMNS.size() - (lines.stream().allMatch(line -> line.notable().isEmpty()) ? 1 : 0);
        return lines.isEmpty()
                ? Display.text("There are no variables.")
                : new Display.Table(
                        COLUMNS.subList(0, columns),
                        lines.stream()
                                .map(line -> row(line).subList(0, columns))
                                .toList(),
                        false);
    }

    private static Holdings.Reach sum(List<Piece> pieces) {
        return pieces.stream()
                .map(piece -> piece.roots().size() == 1
                        ? new Holdings.Reach(piece.bytes(), 0)
                        : new Holdings.Reach(0, piece.bytes()))
                .reduce(NONE, Holdings.Reach::plus);
    }

    private static List<String> row(Line line) {
        Variable variable = line.variable;
        Holdings.Reach share = line.shown();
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
        row.add(WhyView.byKind(line.notable(), Piece::kind, Piece::bytes));
        return row;
    }

    private static Json json(Line line) {
        Variable variable = line.variable;
        Json json = new Json().with("name", variable.name()).with("type", variable.type());
        if (variable.peek() instanceof Tensor tensor) {
            json.with("shape", LongStream.of(tensor.shape()).boxed().toList())
                    .with("dtype", tensor.dtype().toString())
                    .with("device", tensor.device().toString());
        }
        return json.withAll(json(line.tensors)).with("process", json(sum(line.pieces)));
    }

    private static Json json(Holdings.Reach share) {
        return new Json().with("keeps_alive", share.alone()).with("shares", share.shared());
    }
}
