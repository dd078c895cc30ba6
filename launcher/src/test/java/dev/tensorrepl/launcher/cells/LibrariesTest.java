package dev.tensorrepl.launcher.cells;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tensorrepl.launcher.support.Repl;
import java.io.IOException;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import javax.tools.ToolProvider;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/** Against a Maven repository in a folder, with a home of its own, so that nothing is downloaded. */
class LibrariesTest {
    @TempDir
    static Path folder;

    private static String realHome;

    @RegisterExtension
    final Repl repl = new Repl();

    @BeforeAll
    static void publish() throws IOException {
        publish("base", "public static int two() { return 2; }", "");
        publish(
                "top",
                "public static int four() { return 2 * base.Lib.two(); }",
                "<dependencies>" + dependency("base", "1") + "</dependencies>");
        Files.writeString(
                Files.createDirectories(folder.resolve("home/.m2")).resolve("settings.xml"),
                "<settings><mirrors><mirror><id>here</id><mirrorOf>central</mirrorOf><url>"
                        + folder.resolve("repo").toUri() + "</url></mirror></mirrors></settings>");
        realHome = System.setProperty("user.home", folder.resolve("home").toString());
    }

    @AfterAll
    static void goHome() {
        System.setProperty("user.home", realHome);
    }

    private static String dependency(String name, String version) {
        return "<dependency><groupId>test</groupId><artifactId>" + name + "</artifactId><version>" + version
                + "</version></dependency>";
    }

    private static void publish(String name, String member, String more) throws IOException {
        Path classes = Files.createDirectories(folder.resolve("classes"));
        Path source = Files.writeString(
                Files.createDirectories(folder.resolve(name)).resolve("Lib.java"),
                "package " + name + "; public class Lib { " + member + " }");
        assertThat(ToolProvider.getSystemJavaCompiler()
                        .run(null, null, null, "-d", classes.toString(), "-cp", classes.toString(), source.toString()))
                .isZero();
        Path version = Files.createDirectories(folder.resolve("repo/test/" + name + "/1"));
        java.util.spi.ToolProvider.findFirst("jar")
                .orElseThrow()
                .run(
                        System.out,
                        System.err,
                        "cf",
                        version.resolve(name + "-1.jar").toString(),
                        "-C",
                        classes.toString(),
                        name);
        Files.writeString(
                version.resolve(name + "-1.pom"),
                "<project><modelVersion>4.0.0</modelVersion><groupId>test</groupId><artifactId>" + name
                        + "</artifactId><version>1</version>" + more + "</project>");
    }

    @Test
    void mavenLoadsAnArtifactWithItsDependencyAndThatSurvivesAReset() {
        assertThat(repl.run("%maven test:top:1\ntop.Lib.four()")).isEqualTo("Added top-1.jar, base-1.jar\n4");
        assertThat(repl.run("%addMavenDependency test:base:jar:1"))
                .isEqualTo("The class path already has all of that.");
        assertThat(repl.run("%reset\ntop.Lib.four()")).endsWith("\n4");
    }

    @Test
    void aFailureNamesTheArtifactAndTheReason() {
        assertThat(repl.fail("%maven test:absent:1"))
                .startsWith("%maven: cannot resolve test:absent:1: ")
                .contains("Could not find artifact");
        assertThat(repl.fail("%maven nonsense"))
                .isEqualTo("%maven: 'nonsense' is not GROUP:ARTIFACT[:TYPE[:CLASSIFIER]]:VERSION");
        assertThat(repl.fail("%maven test:top:1 --from nowhere")).contains("there is no repository 'nowhere'");
        assertThat(repl.fail("%%loadFromPOM\n<dependency>")).contains("not well-formed XML");
        assertThat(repl.fail("%jars " + folder + "/*.jar")).contains("found no jar");
    }

    @Test
    void aDamagedJarIsRefusedAndTheSessionGoesOn() throws IOException {
        Path jar = Files.writeString(folder.resolve("classes/bad.jar"), "junk");
        assertThat(repl.fail("%jars " + jar)).startsWith("cannot read as a jar " + jar);
        assertThat(repl.run("1 + 1")).isEqualTo("2");
    }

    @Test
    void looseFragmentsOfAPomWillDo() {
        assertThat(repl.run("%%loadFromPOM\n<properties><v>1</v></properties>\n" + dependency("top", "${v}")
                        + "\n\ntop.Lib.four()"))
                .endsWith("\n4");
        assertThat(repl.run("%loadFromPOM " + folder.resolve("repo/test/top/1/top-1.pom")))
                .isEqualTo("The class path already has all of that.");
    }

    @Test
    void jarsAndFoldersAreAddedByPattern() {
        assertThat(repl.run("%jars " + folder + "/repo/test/b*/1\nbase.Lib.two()"))
                .isEqualTo("Added base-1.jar\n2");
        assertThat(repl.run("%classpath " + folder + "/class?s\ntop.Lib.four()"))
                .isEqualTo("Added classes\n4");
    }

    @Test
    void everyKindOfThreadFindsALibraryAlsoAfterAReset() {
        String find = """
                Callable<Boolean> find = () ->
                    Class.forName("base.Lib", true, Thread.currentThread().getContextClassLoader()) == base.Lib.class;
                var pools = List.of(ForkJoinPool.commonPool(), Executors.newWorkStealingPool(),
                    Executors.newVirtualThreadPerTaskExecutor(), Executors.newSingleThreadExecutor());
                for (var pool : pools) { var task = new FutureTask<>(find); pool.execute(task); print(task.get()); pool.close(); }
                """;
        repl.run("%maven test:base:1");
        assertThat(repl.run(find)).isEqualTo("true".repeat(4));
        repl.run("%reset");
        assertThat(repl.run(find)).isEqualTo("true".repeat(4));
    }

    @Test
    void aJdbcDriverIsFoundWheneverItIsAdded() throws IOException {
        for (String name : new String[] {"first", "second"}) {
            publish(name, """
                    public static class Driver implements java.sql.Driver {
                        static {
                            try { java.sql.DriverManager.registerDriver(new Driver()); }
                            catch (java.sql.SQLException e) { throw new AssertionError(e); }
                        }
                        public boolean acceptsURL(String url) { return url.equals("jdbc:" + Lib.class.getPackageName()); }
                        public java.sql.Connection connect(String url, java.util.Properties info) { return null; }
                        public java.sql.DriverPropertyInfo[] getPropertyInfo(String url, java.util.Properties info) { return null; }
                        public int getMajorVersion() { return 1; }
                        public int getMinorVersion() { return 0; }
                        public boolean jdbcCompliant() { return false; }
                        public java.util.logging.Logger getParentLogger() { return null; }
                    }""", "");
            try (var jar = FileSystems.newFileSystem(folder.resolve("repo/test/%1$s/1/%1$s-1.jar".formatted(name)))) {
                Path services = Files.createDirectories(jar.getPath("META-INF/services"));
                Files.writeString(services.resolve("java.sql.Driver"), name + ".Lib$Driver");
            }
        }
        String driver = "\nprintln(java.sql.DriverManager.getDriver(\"jdbc:%s\").getClass().getName())";
        assertThat(repl.run("%maven test:first:1" + driver.formatted("first"))).endsWith("first.Lib$Driver");
        assertThat(repl.run("%maven test:second:1" + driver.formatted("second")))
                .endsWith("second.Lib$Driver");
        assertThat(repl.run("%reset" + driver.formatted("first"))).endsWith("first.Lib$Driver");
    }
}
