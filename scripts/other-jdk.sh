# Sourced by tests. Fetches a JDK into .tools by its major version, and prints its home. Returns non-zero if it cannot.

find_other_jdk() {
  local folder=$PWD/.tools/jdk-$1 installer home
  for installer in micromamba conda; do
    if [ -e "$folder/bin/java" ] || ! command -v "$installer" >/dev/null; then continue; fi
    "$installer" create --yes --quiet --prefix "$folder" --override-channels --channel conda-forge "openjdk=$1" >&2
  done
  home=$(readlink -e "$folder/bin/java") && echo "${home%/bin/java}"
}
