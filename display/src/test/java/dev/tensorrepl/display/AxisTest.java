package dev.tensorrepl.display;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;

class AxisTest {
    @Test
    void aCountAxisHasOnlyWholeRoundTicks() {
        assertThat(labels(new Axis(0, 1, Axis.Scale.WHOLE).rounded())).containsExactly("0", "1");
        assertThat(labels(new Axis(0, 3, Axis.Scale.WHOLE).rounded())).containsExactly("0", "1", "2", "3");
        assertThat(labels(new Axis(0, 873, Axis.Scale.WHOLE).rounded()))
                .containsExactly("0", "200", "400", "600", "800", "1000");
    }

    @Test
    void noTickNamesAnIndexPastTheLast() {
        assertThat(labels(new Axis(-0.5, 1999.5, Axis.Scale.WHOLE))).containsExactly("0", "500", "1000", "1500");
    }

    @Test
    void aLogAxisHasPowersOfTen() {
        assertThat(labels(new Axis(0.001, 20, Axis.Scale.LOG))).containsExactly("0.001", "0.01", "0.1", "1", "10");
    }

    @Test
    void everyLabelIsTheValueAtItsPlace() {
        Random random = new Random(1);
        for (int i = 0; i < 2_000; i++) {
            double low = random.nextGaussian() * Math.pow(10, random.nextInt(-30, 30));
            double high = low + Math.abs(low) * Math.pow(10, random.nextDouble(-14, 3));
            Axis axis = Axis.covering(low, high, Axis.Scale.LINEAR).rounded();
            assertThat(axis.ticks())
                    .hasSizeBetween(2, 10)
                    .allSatisfy(tick -> assertThat(axis.fraction(Double.parseDouble(tick.label())))
                            .isEqualTo(tick.fraction()));
            assertThat(List.of(axis.fraction(low), axis.fraction(high))).allMatch(at -> at > -1e-3 && at < 1.001);
        }
    }

    @Test
    void aConstantOfAnyMagnitudeIsBetweenTicksNearIt() {
        for (int power = -320; power <= 308; power++) {
            for (Axis.Scale scale : List.of(Axis.Scale.LINEAR, Axis.Scale.LOG)) {
                double value =
                        Double.parseDouble((scale == Axis.Scale.LOG || power % 2 == 0 ? "1.7e" : "-1.7e") + power);
                Axis axis = Axis.covering(value, value, scale).rounded();
                assertThat(axis.fraction(value)).isBetween(0.25, 0.75);
                assertThat(labels(axis))
                        .hasSizeGreaterThan(1)
                        .allSatisfy(label ->
                                assertThat(Double.parseDouble(label) / value).isBetween(0.8, 1.2));
            }
        }
    }

    @Test
    void aRangeThatIsTinyBesideItsOffsetIsStillSpreadOut() {
        Random random = new Random(2);
        for (int i = 0; i < 2_000; i++) {
            double low = random.nextDouble(1, 10) * Math.pow(10, random.nextInt(-307, 307));
            double high = low + random.nextInt(10, 5_000) * Math.ulp(low);
            Axis axis = Axis.covering(low, high, i % 2 == 0 ? Axis.Scale.LINEAR : Axis.Scale.LOG)
                    .rounded();
            assertThat(List.of(axis.fraction(low), axis.fraction(high))).allMatch(at -> at >= 0 && at <= 1);
            assertThat(axis.fraction(high) - axis.fraction(low)).isGreaterThan(0.05);
            assertThat(labels(axis)).hasSizeBetween(2, 10).doesNotHaveDuplicates();
        }
    }

    @Test
    void aByteAxisHasRoundSizesInItsUnit() {
        assertThat(levels(22_649_242)).containsExactly(0L, 5L << 20, 10L << 20, 15L << 20, 20L << 20, 25L << 20);
        assertThat(levels(1_300 << 20)).containsExactly(0L, 512L << 20, 1024L << 20, 1536L << 20);
        assertThat(levels(0)).containsExactly(0L, 1L);
    }

    private static List<Long> levels(long top) {
        return new Display.Chart(List.of(new Display.Series("", List.of(top))), "", List.of(), Long::toString).levels();
    }

    private static List<String> labels(Axis axis) {
        return axis.ticks().stream().map(Axis.Tick::label).toList();
    }
}
