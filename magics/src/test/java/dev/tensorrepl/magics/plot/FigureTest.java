package dev.tensorrepl.magics.plot;

import static dev.tensorrepl.tensor.Tensors.arange;
import static dev.tensorrepl.tensor.Tensors.eye;
import static dev.tensorrepl.tensor.Tensors.linspace;
import static dev.tensorrepl.tensor.Tensors.ones;
import static dev.tensorrepl.tensor.Tensors.zeros;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import dev.tensorrepl.common.PlainText;
import dev.tensorrepl.display.Display;
import dev.tensorrepl.display.Svg;
import dev.tensorrepl.display.TextLine;
import dev.tensorrepl.display.TextRenderer;
import dev.tensorrepl.tensor.DType;
import dev.tensorrepl.tensor.Tensor;
import dev.tensorrepl.tensor.Tensors;
import java.awt.image.BufferedImage;
import java.io.ByteArrayInputStream;
import java.io.StringReader;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import javax.imageio.ImageIO;
import javax.xml.parsers.DocumentBuilderFactory;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.w3c.dom.Element;
import org.w3c.dom.NodeList;
import org.xml.sax.InputSource;

class FigureTest {
    private static final int BRIGHTEST = 0xfffae628;
    private static final int DARKEST = 0xff3c0a55;

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
                    500  | 500  | 251       | 1
                    500  | 500  | :, 499    | 1
                    2000 | 2000 | 777, 1333 | 1
                    2000 | 2000 | 0, 0      | -1
                    2000 | 10   | 1001, 3   | 1
                    1    | 9000 | 0, 8999   | -1
                    """)
    void whatStandsOutInALargeMatrixStaysVisible(int rows, int columns, String index, int value) throws Exception {
        Tensor matrix = zeros(rows, columns);
        matrix.set(index, value);
        Display picture = drawn(figure -> figure.imshow(matrix));

        Element image = elements(picture, "image").getFirst();
        assertThat(Math.min(number(image, "width"), number(image, "height"))).isGreaterThanOrEqualTo(100);
        BufferedImage pixels = ImageIO.read(new ByteArrayInputStream(
                Base64.getDecoder().decode(image.getAttribute("href").split(",")[1])));
        int[] colours = pixels.getRGB(0, 0, pixels.getWidth(), pixels.getHeight(), null, 0, pixels.getWidth());
        assertThat(Arrays.stream(colours).distinct()).containsExactlyInAnyOrder(BRIGHTEST, DARKEST);
        assertThat(String.join("", rows(picture))).contains("@", ".");
    }

    @ParameterizedTest
    @CsvSource({
        "FLOAT32, 1.02, 0.5, -0.1, ff8000, 1",
        "FLOAT64, 200, 1, 0, ffff00, 1",
        "INT64, 300, 1, -5, ff0100, 255",
        "INT32, 1, 1, 0, 010100,",
        "BOOL, 1, 0, 1, ff00ff,"
    })
    void coloursAreClippedToTheRangeOfTheirDtype(
            DType dtype, double red, double green, double blue, String colour, String limit) throws Exception {
        Display picture = drawn(figure -> figure.imshow(Tensors.tensor(new double[][][] {{{red, green, blue}}})
                .to(dtype)));
        String png = elements(picture, "image").getFirst().getAttribute("href").split(",")[1];
        int argb = ImageIO.read(new ByteArrayInputStream(Base64.getDecoder().decode(png)))
                .getRGB(0, 0);
        assertThat(Integer.toHexString(argb)).isEqualTo("ff" + colour);
        assertThat(TextRenderer.text(picture).contains("; clipped to [0, " + (limit == null ? "" : limit + "]")))
                .isEqualTo(limit != null);
    }

    @Test
    void aTinyConstantIsShownAtItsValue() {
        double[] values = {1e-9, 1e-9, 1e-9};
        assertThat(TextRenderer.text(drawn(figure -> figure.plot(values)))).containsPattern(" 1e-9 │[^ \\n]");
        assertThat(TextRenderer.text(drawn(figure -> figure.hist(values)))).contains(" 1e-9 ");
        assertThat(TextRenderer.text(drawn(figure -> figure.imshow(Tensors.full(1e-9, 2, 2)))))
                .endsWith("9.5e-10 .:-=+*#%@ 1.05e-9");
    }

    @Test
    void aPictureHasAxesAndAScale() throws Exception {
        Display picture = drawn(figure -> figure.imshow(eye(2).mul(4)));
        assertThat(TextRenderer.text(picture)).isEqualTo("""
                FLOAT32[2, 2]: min 0.000, mean 2.000, max 4.000
                  │@@@@....
                0 │@@@@....
                  │....@@@@
                1 │....@@@@
                  └──┬───┬─
                     0   1
                0 .:-=+*#%@ 4\
                """);
        assertThat(elements(picture, "text").stream().skip(1).map(Element::getTextContent))
                .containsExactly("0", "1", "0", "1", "2", "3", "4", "0", "1");
    }

    @Test
    void theBinOfALoneOutlierIsVisible() throws Exception {
        Tensor values = linspace(0, 1, 1_000_000);
        values.set("5", 100);
        Display histogram = drawn(figure -> figure.hist(values));
        assertThat(part(histogram, Display.Histogram.class).counts())
                .startsWith(999_999L, 0L)
                .endsWith(0L, 1L);
        assertThat(number(elements(histogram, "rect").getLast(), "height")).isGreaterThanOrEqualTo(3);
        assertThat(rows(histogram).getLast()).endsWith("  ⣀⣀");
    }

    @Test
    void aHistogramLeavesOutWhatIsNotFiniteAndSaysSo() {
        Display histogram = drawn(figure -> figure.hist(new double[] {1, 1, 1, 3, Double.NaN}, 2));
        assertThat(TextRenderer.text(histogram))
                .startsWith("FLOAT64[5]: min 1.000, mean 1.500, max 3.000; 1 not finite");
        assertThat(part(histogram, Display.Histogram.class).counts()).containsExactly(3L, 1L);
    }

    @Test
    void anEvenSpreadOfWholeNumbersHasAFlatHistogram() {
        for (int count : new int[] {10, 50, 100}) {
            assertThat(part(drawn(figure -> figure.hist(arange(count))), Display.Histogram.class)
                            .counts())
                    .hasSize(count)
                    .containsOnly(1L);
        }
    }

    @Test
    void eachSeriesIsDrawnAgainstX() {
        Display plot = drawn(figure -> figure.plot(new int[] {10, 30}, List.of(1, 2), new double[] {4, 3}));
        assertThat(part(plot, Display.Plot.class).lines())
                .containsExactly(
                        new Display.Line("series 0", List.of(new Display.Point(10, 1), new Display.Point(30, 2))),
                        new Display.Line("series 1", List.of(new Display.Point(10, 4), new Display.Point(30, 3))));
    }

    @Test
    void aLongLineKeepsItsSpikesAndItsGap() {
        double[] losses = new double[200_000];
        losses[77_777] = 9;
        losses[77_778] = -9;
        losses[150_001] = Double.NaN;
        Display plot = drawn(figure -> figure.plot(losses));
        assertThat(part(plot, Display.Plot.class).lines().getFirst().points())
                .hasSizeLessThan(4_000)
                .contains(
                        new Display.Point(77_777, 9),
                        new Display.Point(77_778, -9),
                        new Display.Point(150_001, Double.NaN));
        assertThat(TextRenderer.text(plot)).contains("the first gap is at index 150,001", "─!─");
    }

    @Test
    void closeNumbersGetTheDigitsThatTellThemApart() {
        List<Double> values =
                IntStream.range(0, 1024).mapToObj(i -> 1000 + i / 1e6).toList();
        assertThat(TextRenderer.text(drawn(figure -> figure.plot(values))))
                .startsWith("FLOAT64[1024]: min 1000.0000, mean 1000.0005, max 1000.0010")
                .contains("1000.0004 │");
    }

    @Test
    void chartsFitANarrowWindow() throws Exception {
        Tensor values = linspace(-1000, 1000, 10_000);
        Display timeline = new Display.Chart(
                List.of(new Display.Series("allocated", List.of(1L, 900L))), "cell", List.of(), Long::toString);
        for (Display chart : List.of(
                drawn(figure -> figure.plot(values)),
                drawn(figure -> figure.hist(values)),
                drawn(figure -> figure.imshow(values.reshape(100, 100))),
                timeline)) {
            assertThat(TextRenderer.lines(chart, 30).stream()
                            .map(TextLine::text)
                            .filter(line -> line.matches(".*[│┤└].*")))
                    .isNotEmpty()
                    .allMatch(line -> PlainText.columns(line) <= 30);
            assertThat(elements(chart, "svg").getFirst().getAttribute("width")).isEqualTo("100%");
        }
    }

    @Test
    void theUsersTextStaysText() throws Exception {
        String text = "<b>%s&\"$1\\\033";
        Display plot = drawn(figure -> figure.title(text).labels(text, text).plot(Map.of(text, ones(2))));
        assertThat(elements(plot, "text").stream().map(Element::getTextContent))
                .filteredOn(label -> label.startsWith("<b>%s&\"$1\\\\u001b"))
                .hasSize(5);
        assertThat(TextRenderer.text(plot)).doesNotContain("\033");
    }

    @Test
    void seriesOfDifferentLengthsAreRefusedWithBoth() {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> drawn(figure -> figure.plot(ones(3), ones(4))))
                .withMessage("plot: x has 3 values, but y has 4");
    }

    private static Display drawn(Consumer<Figure> drawing) {
        List<Display> shown = new ArrayList<>();
        drawing.accept(new Figure(shown::add));
        assertThat(shown).hasSize(1);
        return shown.getFirst();
    }

    private static <T> T part(Display display, Class<T> type) {
        return display.leaves().stream()
                .filter(type::isInstance)
                .map(type::cast)
                .findFirst()
                .orElseThrow();
    }

    private static List<String> rows(Display display) {
        return TextRenderer.text(display)
                .lines()
                .filter(line -> line.contains("│"))
                .map(line -> line.substring(line.indexOf('│')))
                .toList();
    }

    private static List<Element> elements(Display display, String tag) throws Exception {
        NodeList all = DocumentBuilderFactory.newInstance()
                .newDocumentBuilder()
                .parse(new InputSource(new StringReader(Svg.document(display))))
                .getElementsByTagName(tag);
        return IntStream.range(0, all.getLength())
                .mapToObj(i -> (Element) all.item(i))
                .toList();
    }

    private static double number(Element element, String attribute) {
        return Double.parseDouble(element.getAttribute(attribute));
    }
}
