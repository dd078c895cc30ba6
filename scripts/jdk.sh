# Sourced by the other scripts. Sets JAVA_HOME to a JDK 25, or else to a newer one, or says how to get one.

# Succeeds if a folder has a JDK whose version is at least 25, and at most the second argument.
is_jdk() {
  local line
  [ -x "$1/bin/javac" ] && [ -r "$1/release" ] || return 1
  while IFS= read -r line || [ -n "$line" ]; do
    if [[ $line =~ ^JAVA_VERSION=\"([0-9]+) ]]; then
      [ "${BASH_REMATCH[1]}" -ge 25 ] && [ "${BASH_REMATCH[1]}" -le "$2" ]
      return
    fi
  done <"$1/release"
  return 1
}

find_jdk_up_to() {
  local home folder javac
  local -a folders
  if is_jdk "${JAVA_HOME:-}" "$1"; then return; fi
  while IFS= read -r javac; do
    home=$(readlink -f "$javac")
    home=${home%/bin/javac}
    if is_jdk "$home" "$1"; then export JAVA_HOME=$home; return; fi
  done < <(type -aP javac)
  local usual="/usr/lib/jvm:/usr/lib64/jvm:/usr/java:/opt:/opt/java:${HOME:-}/.sdkman/candidates/java:${HOME:-}/.jdks"
  IFS=: read -ra folders <<<"${TENSOR_REPL_JDK_FOLDERS-$usual}"
  for folder in "${folders[@]}"; do
    for home in "$folder"/*; do
      if is_jdk "$home" "$1"; then export JAVA_HOME=$home; return; fi
    done
  done
  return 1
}

# Reports read the JDK's private fields, so the version that we test comes before a newer one, wherever that is.
find_jdk() {
  if find_jdk_up_to 25 || find_jdk_up_to 9999; then return; fi
  echo "tensor-repl needs a JDK 25 or newer, and found none in JAVA_HOME, on PATH or in the usual folders." >&2
  echo "Install one (https://adoptium.net, or: sdk install java 25-tem) and set JAVA_HOME to it." >&2
  exit 1
}

need_maven() {
  if ! command -v mvn >/dev/null; then
    echo "Building tensor-repl needs Maven 3.8.7 or newer on PATH (https://maven.apache.org/install.html)." >&2
    exit 1
  fi
  # Maven's own libraries would otherwise draw warnings from JDK 25.
  export MAVEN_OPTS="--sun-misc-unsafe-memory-access=allow --enable-native-access=ALL-UNNAMED -Djansi.noreset=true ${MAVEN_OPTS:-}"
}
