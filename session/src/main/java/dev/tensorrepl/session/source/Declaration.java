package dev.tensorrepl.session.source;

import java.util.Locale;
import java.util.regex.Pattern;
import jdk.jshell.DeclarationSnippet;
import jdk.jshell.MethodSnippet;
import jdk.jshell.VarSnippet;

/** How declarations are listed. */
public final class Declaration {
    private static final Pattern USUAL_PACKAGE = Pattern.compile("\\b(java|dev\\.tensorrepl)(\\.[a-z]+)+\\.(?=[A-Z])");

    private Declaration() {}

    /** Returns text without the JDK's and our own package names. */
    public static String shorten(String text) {
        return USUAL_PACKAGE.matcher(Wrappers.hide(text)).replaceAll("");
    }

    /** Returns text such as {@code int twice(int)} or {@code record Step}. */
    public static String describe(DeclarationSnippet snippet) {
        return switch (snippet) {
            case MethodSnippet method -> {
                String signature = method.signature();
                String result = signature.substring(signature.lastIndexOf(')') + 1);
                yield result + " " + method.name() + "(" + method.parameterTypes() + ")";
            }
            case VarSnippet variable -> variable.typeName() + " " + variable.name();
            default -> snippet.subKind().name().replaceFirst("_.*", "").toLowerCase(Locale.ROOT) + " " + snippet.name();
        };
    }
}
