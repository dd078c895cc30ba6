package dev.tensorrepl.tensor.files;

import dev.tensorrepl.tensor.DType;
import dev.tensorrepl.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Path;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Loads a table in two passes. The first checks and counts the cells, so that the second can write them straight into
 * a tensor of the right size.
 */
final class CsvLoader {
    private final CsvRows source;
    private final CsvHeading heading;
    private final DecimalMark mark;
    private long rows;
    private int columns;
    private @Nullable CsvRow narrowest;

    private CsvLoader(CsvSample sample) {
        source = sample.source;
        heading = CsvHeading.of(sample);
        mark = new DecimalMark(source.options().decimal(), sample.isSplit() ? source.separator() : ',');
        columns = Math.max(heading.namedColumns(), source.options().columns().cardinality());
    }

    static Tensor load(Path file, @Nullable DType dtype, CsvOptions options, Meter meter) throws IOException {
        long size = Formats.sizeOf(file);
        try {
            CsvLoader loader = new CsvLoader(CsvSample.best(file, options, meter));
            meter.expect(2 * size);
            loader.forEachRow(loader::survey);
            return loader.fill(new CsvElements(dtype));
        } catch (Refusal refusal) {
            throw Signatures.explain(file, refusal);
        }
    }

    private void forEachRow(Consumer<CsvRow> action) throws IOException {
        source.read(row -> {
            if (row.line() >= heading.firstLine()) {
                action.accept(row.only(source.options().columns()));
            }
            return true;
        });
    }

    /** Empty cells at the end of every row, with no name above them, are left by a trailing separator. */
    private void survey(CsvRow row) {
        rows++;
        for (int column = 0; column < row.size(); column++) {
            mark.see(row, column);
        }
        columns = Math.max(columns, Math.max(1, row.filled()));
        if (narrowest == null || row.size() < narrowest.size()) {
            narrowest = row;
        }
        if (narrowest.size() < columns) {
            throw ragged(row, narrowest);
        }
    }

    private Refusal ragged(CsvRow row, CsvRow shortest) {
        String decimalCommas = columns == 2 && source.separator() == ','
                ? ". For one column with decimal commas, use " + CsvOptions.usage("separator=;")
                : "";
        return shortest.line() == row.line()
                ? new Refusal(row.place(row.size()) + " is missing from a table of " + columns
                        + " columns; complete the row, or remove it" + decimalCommas)
                : row.refuse(
                        shortest.size(),
                        "is past the end of row " + shortest.line() + "; give all rows the same number of cells"
                                + decimalCommas);
    }

    private Tensor fill(CsvElements elements) throws IOException {
        char decimal = mark.decide();
        long[] shape = columns == 1 ? new long[] {rows} : new long[] {rows, columns};
        try (Filling filling = new Filling(elements.dtype, shape)) {
            forEachRow(row -> {
                // The tensor has no room for a row that was added since the first pass.
                if (--rows < 0 || row.size() < columns || row.filled() > columns) {
                    throw changed();
                }
                for (int column = 0; column < columns; column++) {
                    String number = CsvNumbers.inJavaSyntax(row.cells().get(column), decimal);
                    if (number == null) {
                        throw changed();
                    }
                    try {
                        elements.put(number, filling.room());
                    } catch (Refusal refusal) {
                        throw row.refuse(column, String.valueOf(refusal.getMessage()));
                    }
                }
            });
            if (rows > 0) {
                throw changed();
            }
            return filling.finish();
        }
    }

    private static Refusal changed() {
        return new Refusal("it changed while it was being read; load it again once it is complete");
    }
}
