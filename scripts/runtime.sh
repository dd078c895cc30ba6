# Sourced by the other scripts, after find_jdk.

# Makes a Java runtime with just the modules that the product and its cells need, in a folder that does not exist yet.
make_runtime() {
  local modules=jdk.jshell,jdk.compiler,jdk.management,jdk.unsupported,jdk.zipfs,jdk.attach,jdk.jfr
  modules+=,java.desktop,java.instrument,java.sql,java.naming,java.security.jgss,java.net.http
  "$JAVA_HOME/bin/jlink" --add-modules "$modules" --strip-debug --no-header-files --no-man-pages --output "$1" >&2
  # Only for compiling against older versions of Java.
  rm "$1/lib/ct.sym"
}
