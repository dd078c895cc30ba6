package dev.tensorrepl.magics.classpath;

import dev.tensorrepl.display.Display;
import dev.tensorrepl.session.Magic;
import dev.tensorrepl.session.MagicCall;
import dev.tensorrepl.session.Session;
import dev.tensorrepl.session.source.ScriptText;
import java.io.IOException;
import java.io.StringReader;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;
import javax.xml.XMLConstants;
import javax.xml.parsers.DocumentBuilder;
import javax.xml.parsers.DocumentBuilderFactory;
import javax.xml.parsers.ParserConfigurationException;
import org.w3c.dom.Element;
import org.w3c.dom.ls.DOMImplementationLS;
import org.w3c.dom.ls.LSSerializer;
import org.xml.sax.InputSource;
import org.xml.sax.SAXException;
import org.xml.sax.helpers.DefaultHandler;

/** Adds the dependencies of a POM, or of fragments of one. */
record LoadFromPom(String name, Libraries libraries) implements Magic {
    private static final List<String> USUAL_SCOPES = List.of("compile", "runtime", "system", "import");
    private static final List<String> OTHER_SCOPES = List.of("provided", "test");
    private static final Map<String, String> LISTS = Map.of("dependency", "dependencies", "repository", "repositories");
    private static final Map<String, String> DEFAULTS =
            Map.of("modelVersion", "4.0.0", "groupId", "cell", "artifactId", "cell", "version", "1");

    @Override
    public Usage usage() {
        boolean inBody = name.startsWith("%%");
        return new Usage(
                name,
                (inBody ? "" : "FILE ") + "[SCOPE]...",
                "Adds the dependencies of " + (inBody ? "the POM on the following lines" : "a POM file")
                        + " to the class path",
                "Loose <dependency> and <repository> elements will do. The scopes are compile, runtime, system and import\nunless others are given.");
    }

    @Override
    public Display run(MagicCall call, Session session) {
        List<String> scopes = new ArrayList<>(call.words());
        String text = name.startsWith("%%") || scopes.isEmpty() ? call.body() : ScriptText.read(scopes.removeFirst());
        if (text.isBlank()) {
            throw new IllegalArgumentException("needs a POM");
        }
        for (String scope : scopes) {
            if (!USUAL_SCOPES.contains(scope) && !OTHER_SCOPES.contains(scope)) {
                throw new IllegalArgumentException("there is no scope '" + scope + "'");
            }
        }
        String pom = complete(text);
        return Libraries.add(session, () -> libraries.resolvePom(pom, scopes.isEmpty() ? USUAL_SCOPES : scopes));
    }

    private static String complete(String text) {
        String bare = text.replaceFirst("\\A\\s*<\\?xml[^>]*\\?>", "");
        Element root = parse("<project>" + bare + "</project>");
        if (child(root, "project").isPresent()) {
            return bare.strip();
        }
        for (Element loose : children(root)) {
            String list = LISTS.get(loose.getTagName());
            if (list != null) {
                childOrNew(root, list).appendChild(loose);
            }
        }
        DEFAULTS.forEach((tag, value) -> {
            if (child(root, tag).isEmpty()) {
                childOrNew(root, tag).setTextContent(value);
            }
        });
        LSSerializer serializer =
                ((DOMImplementationLS) root.getOwnerDocument().getImplementation()).createLSSerializer();
        serializer.getDomConfig().setParameter("xml-declaration", false);
        return serializer.writeToString(root);
    }

    private static Element parse(String xml) {
        try {
            DocumentBuilderFactory factory = DocumentBuilderFactory.newDefaultInstance();
            factory.setFeature(XMLConstants.FEATURE_SECURE_PROCESSING, true);
            DocumentBuilder builder = factory.newDocumentBuilder();
            // The default one also prints each error.
            builder.setErrorHandler(new DefaultHandler());
            return builder.parse(new InputSource(new StringReader(xml))).getDocumentElement();
        } catch (ParserConfigurationException | SAXException | IOException e) {
            throw new IllegalArgumentException("this is not well-formed XML: " + e.getMessage(), e);
        }
    }

    private static List<Element> children(Element parent) {
        return IntStream.range(0, parent.getChildNodes().getLength())
                .mapToObj(parent.getChildNodes()::item)
                .filter(Element.class::isInstance)
                .map(Element.class::cast)
                .toList();
    }

    private static Optional<Element> child(Element parent, String tag) {
        return children(parent).stream()
                .filter(element -> element.getTagName().equals(tag))
                .findFirst();
    }

    private static Element childOrNew(Element parent, String tag) {
        return child(parent, tag).orElseGet(() ->
                (Element) parent.appendChild(parent.getOwnerDocument().createElement(tag)));
    }
}
