package dev.tensorrepl.session;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import java.io.IOException;
import java.io.InputStream;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Documentation comments as plain text. JShell finds the JDK's; a library can ship its own as source in its jar. */
final class Javadoc {
    private static final String FOLDER = "META-INF/documented/";
    private static final Pattern SIGNATURE =
            Pattern.compile("(?:.* )?(?:\\w+\\.)*?([A-Z]\\w*)(?:\\.(?:<[^(]*>)?(\\w+))?(\\(.*\\))?");
    private static final Pattern COMMENTED = Pattern.compile("(?s)/\\*\\*(.*?)\\*/([^{;]*)");

    private Javadoc() {}

    /** The comment on what JShell calls, say, {@code Tensor Tensor.add(long other)}. */
    static @Nullable String ofPackagedSource(String signature) {
        Matcher parts = SIGNATURE.matcher(signature);
        if (!parts.matches()) {
            return null;
        }
        String wanted = requireNonNullElse(parts.group(2), parts.group(1)) + requireNonNullElse(parts.group(3), "");
        try (InputStream in = Javadoc.class.getClassLoader().getResourceAsStream(FOLDER + parts.group(1) + ".java")) {
            return COMMENTED
                    .matcher(in == null ? "" : new String(in.readAllBytes(), UTF_8))
                    .results()
                    .filter(found -> found.group(2)
                            .replace("@Nullable", "")
                            .replaceAll("\\s+", " ")
                            .replace("( ", "(")
                            .contains(" " + wanted))
                    .map(found -> found.group(1).replaceAll("(?m)^\\s*\\* ?", ""))
                    .findFirst()
                    .orElse(null);
        } catch (IOException e) {
            return null;
        }
    }

    static String toText(String comment) {
        return comment.replaceAll("</?(?!p>)(p|a|b|i|em|code|pre|ul|ol|li|blockquote|sup|sub|strong)\\b[^>]*>", "")
                .replaceAll("\\{@\\w+\\s+#?((?:[^{}]|\\{[^{}]*})*)}", "$1")
                .replaceAll("\\s*\\n\\s*(?=@)", "<p>")
                .replaceAll("\\s+", " ")
                .replaceAll(" ?(<p> ?)+", "\n")
                .replace("&lt;", "<")
                .replace("&gt;", ">")
                .replace("&nbsp;", " ")
                .replace("&amp;", "&")
                .strip();
    }
}
