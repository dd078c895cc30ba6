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

    /** A comment, and its declaration up to the end of the name or of the parameters. */
    private static final Pattern COMMENTED =
            Pattern.compile("(?s)/\\*\\*(.*?)\\*/((?:@\\w+\\([^)]*\\)|<[^{;(=]*>|[^{};=,(])*+(?:\\([^)]*\\))?)");

    private static final Pattern INLINE_TAG =
            Pattern.compile("\\{@(?:(snippet)[^:}]*:\\s*?\\n|(code|literal) ?|\\w+\\s*#?)");
    private static final Pattern PREFORMATTED = Pattern.compile("(?s)<pre\\b[^>]*>(.*?)</pre>");

    private Javadoc() {}

    /** The comment on what JShell calls, say, {@code Tensor Tensor.add(long other)}. */
    static @Nullable String ofPackagedSource(String signature) {
        Matcher parts = SIGNATURE.matcher(signature);
        if (!parts.matches()) {
            return null;
        }
        String wanted = requireNonNullElse(parts.group(2), parts.group(1)) + requireNonNullElse(parts.group(3), "");
        String declaration =
                "(.* )?" + Pattern.quote(wanted) + (parts.group(2) == null && parts.group(3) == null ? "\\b.*" : "");
        try (InputStream in = Javadoc.class.getClassLoader().getResourceAsStream(FOLDER + parts.group(1) + ".java")) {
            return COMMENTED
                    .matcher(in == null ? "" : new String(in.readAllBytes(), UTF_8))
                    .results()
                    .filter(found -> found.group(2)
                            .replace("@Nullable", "")
                            .replaceAll("\\s+", " ")
                            .replace("( ", "(")
                            .strip()
                            .matches(declaration))
                    .map(found -> found.group(1).replaceAll("(?m)^ *\\* ?", ""))
                    .findFirst()
                    .orElse(null);
        } catch (IOException e) {
            return null;
        }
    }

    static String toText(String comment) {
        return PREFORMATTED
                .matcher(withoutInlineTags(comment))
                .replaceAll(code -> Matcher.quoteReplacement("<p>"
                        + code.group(1)
                                .stripTrailing()
                                .stripIndent()
                                .replaceFirst("^\\n+", "")
                                .replace(" ", "&nbsp;")
                                .replace("\n", "<br>")
                        + "<p>"))
                .replaceAll("</?(?!p>)(p|a|b|i|em|code|ul|ol|li|blockquote|sup|sub|strong)\\b[^>]*>", "")
                .replaceAll("\\s*\\n\\s*(?=@)", "<p>")
                .replaceAll("\\s+", " ")
                .replaceAll(" ?(<p> ?)+", "\n")
                .replace("<br>", "\n")
                .replace("&lt;", "<")
                .replace("&gt;", ">")
                .replace("&nbsp;", " ")
                .replace("&amp;", "&")
                .strip();
    }

    /** Turns inline tags into HTML. A tag ends at the brace that matches its own, however many its code has. */
    private static String withoutInlineTags(String comment) {
        StringBuilder html = new StringBuilder();
        Matcher tag = INLINE_TAG.matcher(comment);
        int done = 0;
        while (tag.find(done)) {
            int end = tag.end();
            for (int depth = 1; end < comment.length(); end++) {
                depth += comment.charAt(end) == '{' ? 1 : comment.charAt(end) == '}' ? -1 : 0;
                if (depth == 0) {
                    break;
                }
            }
            String content = comment.substring(tag.end(), end);
            String code = content.replace("&", "&amp;").replace("<", "&lt;");
            html.append(comment, done, tag.start());
            if (tag.group(1) != null) {
                html.append("<pre>")
                        .append(code.replaceAll(" *// *@\\w+.*", ""))
                        .append("</pre>");
            } else {
                html.append(tag.group(2) != null ? code : withoutInlineTags(content));
            }
            done = Math.min(comment.length(), end + 1);
        }
        return html.append(comment, done, comment.length()).toString();
    }
}
