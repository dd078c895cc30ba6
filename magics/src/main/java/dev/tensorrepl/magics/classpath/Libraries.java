package dev.tensorrepl.magics.classpath;

import static java.util.Objects.requireNonNullElse;

import dev.tensorrepl.display.Display;
import dev.tensorrepl.session.Session;
import dev.tensorrepl.session.source.UserFiles;
import eu.maveniverse.maven.mima.context.Context;
import eu.maveniverse.maven.mima.context.ContextOverrides;
import eu.maveniverse.maven.mima.context.Runtimes;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.eclipse.aether.DefaultRepositorySystemSession;
import org.eclipse.aether.RepositoryException;
import org.eclipse.aether.artifact.Artifact;
import org.eclipse.aether.artifact.DefaultArtifact;
import org.eclipse.aether.collection.CollectRequest;
import org.eclipse.aether.graph.Dependency;
import org.eclipse.aether.repository.RemoteRepository;
import org.eclipse.aether.repository.WorkspaceReader;
import org.eclipse.aether.repository.WorkspaceRepository;
import org.eclipse.aether.resolution.ArtifactDescriptorRequest;
import org.eclipse.aether.resolution.ArtifactDescriptorResult;
import org.eclipse.aether.resolution.DependencyRequest;
import org.eclipse.aether.util.repository.SimpleArtifactDescriptorPolicy;
import org.jspecify.annotations.Nullable;

/** Resolves Maven artifacts as Maven itself would, under the user's settings. */
final class Libraries {
    private final Map<String, String> urlsById = new LinkedHashMap<>();

    /** Adds what a resolution finds. That runs where Ctrl-C reaches it, since a download can hang. */
    static Display add(Session session, Supplier<List<Path>> resolution) {
        List<Path> jars = new ArrayList<>();
        List<IllegalArgumentException> refusals = new ArrayList<>();
        session.runOnCellThread(() -> {
            ClassLoader cells = Thread.currentThread().getContextClassLoader();
            // The resolver looks for its parts there.
            Thread.currentThread().setContextClassLoader(Libraries.class.getClassLoader());
            try {
                jars.addAll(resolution.get());
            } catch (IllegalArgumentException e) {
                refusals.add(e);
            } finally {
                Thread.currentThread().setContextClassLoader(cells);
            }
        });
        session.checkInterrupt();
        if (!refusals.isEmpty()) {
            throw refusals.getFirst();
        }
        return Jars.add(jars, session);
    }

    void addRepository(String id, String url) {
        urlsById.put(id, url);
    }

    /** @param from the ids of the only repositories to look in; none for all */
    List<Path> resolve(List<String> coordinates, List<String> from) {
        try (Context context = open()) {
            List<RemoteRepository> all = new ArrayList<>();
            urlsById.forEach((id, url) -> all.add(new RemoteRepository.Builder(id, "default", url).build()));
            all.addAll(context.remoteRepositories());
            for (String id : from) {
                if (all.stream().noneMatch(repository -> repository.getId().equals(id))) {
                    throw new IllegalArgumentException("there is no repository '" + id + "'; add it with %mavenRepo");
                }
            }
            all.removeIf(repository -> !from.isEmpty() && !from.contains(repository.getId()));
            List<Dependency> wanted = coordinates.stream()
                    .map(text -> new Dependency(artifact(text), "compile"))
                    .toList();
            return jars(context, new CollectRequest(wanted, List.of(), all));
        } catch (RepositoryException e) {
            throw refusal(String.join(", ", coordinates), e);
        }
    }

    List<Path> resolvePom(String pom, List<String> scopes) {
        try (Context context = open()) {
            ArtifactDescriptorResult model = describe(context, pom);
            List<Dependency> wanted = model.getDependencies().stream()
                    .filter(dependency -> scopes.contains(dependency.getScope()))
                    .toList();
            List<RemoteRepository> all = new ArrayList<>(model.getRepositories());
            all.addAll(context.remoteRepositories());
            CollectRequest request = new CollectRequest(wanted, model.getManagedDependencies(), all);
            return jars(context, request.setRootArtifact(model.getArtifact()));
        } catch (RepositoryException | IOException e) {
            throw refusal("the POM", e);
        }
    }

    /** Lets Maven read the POM, with its parents, properties and imports, by offering it as a workspace's. */
    private static ArtifactDescriptorResult describe(Context context, String pom)
            throws IOException, RepositoryException {
        Artifact own = new DefaultArtifact("tensor-repl:cell:pom:0");
        Path file = Files.createTempFile("tensor-repl", ".pom");
        try {
            Files.writeString(file, pom);
            DefaultRepositorySystemSession session =
                    new DefaultRepositorySystemSession(context.repositorySystemSession());
            session.setArtifactDescriptorPolicy(new SimpleArtifactDescriptorPolicy(false, false));
            session.setWorkspaceReader(new OneFile(own, file, new WorkspaceRepository()));
            return context.repositorySystem()
                    .readArtifactDescriptor(
                            session, new ArtifactDescriptorRequest(own, context.remoteRepositories(), null));
        } finally {
            Files.delete(file);
        }
    }

    private record OneFile(Artifact artifact, Path file, WorkspaceRepository getRepository) implements WorkspaceReader {
        @Override
        public @Nullable File findArtifact(Artifact wanted) {
            return wanted.toString().equals(artifact.toString()) ? file.toFile() : null;
        }

        @Override
        public List<String> findVersions(Artifact wanted) {
            return List.of();
        }
    }

    private static List<Path> jars(Context context, CollectRequest request) throws RepositoryException {
        request.setRepositories(context.repositorySystem()
                .newResolutionRepositories(context.repositorySystemSession(), request.getRepositories()));
        return context
                .repositorySystem()
                .resolveDependencies(context.repositorySystemSession(), new DependencyRequest(request, null))
                .getArtifactResults()
                .stream()
                .map(result -> result.getArtifact().getFile().toPath())
                .filter(UserFiles::isJar)
                .toList();
    }

    private static Context open() {
        return Runtimes.INSTANCE
                .getRuntime()
                .create(ContextOverrides.create().withUserSettings(true).build());
    }

    private static Artifact artifact(String coordinates) {
        try {
            return new DefaultArtifact(coordinates);
        } catch (IllegalArgumentException e) {
            throw new IllegalArgumentException(
                    "'" + coordinates + "' is not GROUP:ARTIFACT[:TYPE[:CLASSIFIER]]:VERSION", e);
        }
    }

    /** The outermost message names the artifact, and the innermost has the reason. */
    private static IllegalArgumentException refusal(String what, Exception failure) {
        Throwable root = failure;
        while (root.getCause() != null) {
            root = root.getCause();
        }
        String outer = String.valueOf(failure.getMessage());
        String reason = requireNonNullElse(root.getMessage(), root.getClass().getSimpleName());
        return new IllegalArgumentException(
                "cannot resolve " + what + ": " + (outer.contains(reason) ? outer : outer + ": " + reason).strip(),
                failure);
    }
}
