package dev.tensorrepl.magics.classpath;

import dev.tensorrepl.session.Session;
import java.util.Map;
import java.util.stream.Stream;

/** Gives a session the magics of this package, also under IJava's names. */
public final class ClassPathMagics {
    private ClassPathMagics() {}

    public static void addTo(Session session) {
        Libraries libraries = new Libraries();
        Stream.of(
                        new Maven("%maven", libraries),
                        new MavenRepo("%mavenRepo", libraries),
                        new LoadFromPom("%loadFromPOM", libraries),
                        new LoadFromPom("%%loadFromPOM", libraries),
                        new Jars("%jars"),
                        new Jars("%classpath"))
                .forEach(session::add);
        Map.of("%addMavenDependency", "%maven", "%addMavenDependencies", "%maven", "%addMavenRepo", "%mavenRepo")
                .forEach(session::alias);
    }
}
