package dev.tensorrepl.tensor.files;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tensorrepl.tensor.DType;
import dev.tensorrepl.tensor.Tensor;
import dev.tensorrepl.tensor.TensorFiles;
import java.io.IOException;
import java.math.BigDecimal;
import java.math.MathContext;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Tables of bare numbers take a quicker way, which must give what the library's parser gives. */
class PlainTableTest {
    @TempDir
    Path folder;

    private final Random random = new Random(1);

    @ParameterizedTest
    @ValueSource(strings = {",", "\t", " "})
    void everyNumberIsTheNearest(String separator) throws IOException {
        List<String> cells = Stream.generate(this::number).limit(60_000).toList();
        StringBuilder text = new StringBuilder("\ufeffa b c\r\n".replace(" ", separator));
        for (int i = 0; i < cells.size(); i += 3) {
            text.append(String.join(separator, cells.subList(i, i + 3))).append(i % 7 == 0 ? "\r\n\n" : "\n");
        }
        String file = Files.writeString(folder.resolve("a.csv"), text.toString().strip())
                .toString();
        assertThat(TensorFiles.load(file, DType.FLOAT64).toDoubleArray())
                .isEqualTo(cells.stream().mapToDouble(Double::parseDouble).toArray());
        assertThat(TensorFiles.load(file, DType.FLOAT32).toDoubleArray())
                .isEqualTo(cells.stream().mapToDouble(Float::parseFloat).toArray());
    }

    @ParameterizedTest
    @ValueSource(strings = {"\"3\",4", "3 ,4", "3,4 # note", "#\n3,4", ",\n3,4", "3,4\r"})
    void anotherFormFarDownIsStillRead(String last) throws IOException {
        Tensor table = TensorFiles.load(Files.writeString(folder.resolve("a.csv"), "1,2\n".repeat(90_000) + last)
                .toString());
        assertThat(table.shape()).containsExactly(90_001, 2);
        assertThat(table.get(-1).toDoubleArray()).containsExactly(3, 4);
    }

    @ParameterizedTest
    @ValueSource(strings = {"3", "3,4,5", "3,4e", "3,.", "3,1e999", "3,1.2.3", "3,9007199254740993", "3,--1"})
    void aFaultFarDownIsRefusedWithItsRow(String last) throws IOException {
        String file = Files.writeString(folder.resolve("a.csv"), "1.5,2\n".repeat(500) + last)
                .toString();
        assertThatThrownBy(() -> TensorFiles.load(file)).hasMessageContaining("row 501");
    }

    private String number() {
        double value = random.nextGaussian() * Math.pow(10, random.nextInt(-44, 30));
        return switch (random.nextInt(7)) {
            case 0 -> String.valueOf(value);
            case 1 -> String.format(Locale.ROOT, "%+.18e", new BigDecimal(value));
            case 2 -> String.valueOf(random.nextInt(100_000) / 100.0);
            case 3 -> nearMiddle(value, Math.nextUp(value));
            case 4 -> nearMiddle((float) value, Math.nextUp((float) value));
            case 5 -> random.nextLong(1L << 53, 1L << 56) + "e0";
            default ->
                List.of("-0", ".5", "7.", "0e999", "1e-320", "000.00100", "NaN", "-Infinity")
                        .get(random.nextInt(8));
        };
    }

    private String nearMiddle(double low, double high) {
        return new BigDecimal(low)
                .add(new BigDecimal(high))
                .divide(BigDecimal.TWO)
                .round(new MathContext(random.nextInt(15, 40)))
                .toString();
    }
}
