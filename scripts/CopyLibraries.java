/** Copies the libraries that a jar's manifest names into a package, with the licences and notices inside them. */
void main(String[] arguments) throws IOException {
    Path main = Path.of(arguments[0]);
    Path folder = Path.of(arguments[1]);
    try (JarFile jar = new JarFile(main.toFile())) {
        for (String library : jar.getManifest().getMainAttributes().getValue("Class-Path").split(" ")) {
            Path copy = Files.copy(main.resolveSibling(library), folder.resolve(library));
            copyLicences(copy, folder.resolve("licenses").resolve(copy.getFileName().toString().replace(".jar", "")));
        }
    }
}

void copyLicences(Path library, Path folder) throws IOException {
    try (JarFile jar = new JarFile(library.toFile())) {
        for (JarEntry entry : Collections.list(jar.entries())) {
            if (entry.getName().matches("(?i)(META-INF/)?(LICEN[CS]E|NOTICE|COPYING)[-\\w]*(\\.txt|\\.md)?")) {
                Path file = Files.createDirectories(folder).resolve(entry.getName().replace("META-INF/", ""));
                Files.copy(jar.getInputStream(entry), file, StandardCopyOption.REPLACE_EXISTING);
            }
        }
    }
}
